"""Keeps a server on a thread from importing second copies of its modules.

`mock.patch.dict(sys.modules)` ends by forgetting all that was imported in its block. A second copy
of such a module would have other classes and empty tables of operators.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import bson
import trio

import mongoemu
import mongoemu_storage
import mongoemu_wire

_PACKAGES = {p.__name__: p for p in (bson, trio, mongoemu, mongoemu_storage, mongoemu_wire)}


def _imported_before(name: str) -> ModuleType | None:
    """A forgotten module is still an attribute of its package."""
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
    """For good, as the modules outlive their server."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
