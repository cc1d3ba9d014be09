"""Keeps a server on a thread from importing second copies of its modules.

When `mock.patch.dict(sys.modules)` ends, it removes the modules that were imported in its block. A
second copy of such a module would have different classes and empty tables of operators.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_NAMES = ("bson", "trio", "mongoemu", "mongoemu_storage", "mongoemu_wire")
_PACKAGES = {name: import_module(name) for name in _NAMES}


def _imported_before(name: str) -> ModuleType | None:
    """A module that was removed from `sys.modules` is still an attribute of its package."""
    package, *inner = name.split(".")
    module = _PACKAGES.get(package)
    for part in inner:
        module = vars(module).get(part) if isinstance(module, ModuleType) else None
    return module if isinstance(module, ModuleType) and module.__name__ == name else None


class _FirstCopies:
    """An import finder and loader that puts the first copy back."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        module = _imported_before(name)
        if module is None or module.__spec__ is None or name in sys.modules:
            return None
        spec = ModuleSpec(name, self, origin=module.__spec__.origin)  # type: ignore[arg-type]
        spec.loader_state = module
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, stand_in: ModuleType) -> None:
        assert stand_in.__spec__ is not None
        sys.modules[stand_in.__name__] = stand_in.__spec__.loader_state


_FINDER = _FirstCopies()


def prevent_second_copies() -> None:
    """Install the finder. It is never removed, because the modules outlive their server."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
