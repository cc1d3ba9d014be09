"""`mongoemu.patch`: a redirection with a server of its own, as a block or a decorator."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import wraps
from typing import Any, Literal, NoReturn, TypeVar
from unittest import TestCase

from mongoemu.node.settings import StartupError
from mongoemu.testing.redirection.drivers import redirect
from mongoemu.testing.redirection.uris import Destination
from mongoemu.testing.server import Server

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
GivenAddress = str | tuple[str, int]

# An application may keep its client across patches, so a patch reuses the previous one's port.
_last_ports: dict[tuple[str, ...], int] = {}


class patch:
    """Clients made for these addresses (by default `localhost:27017`) reach a new, empty server.

    `servers` and `on_new` are mongomock's. Other keywords are those of `Server`.
    """

    def __init__(
        self,
        *addresses: GivenAddress,
        servers: str | Iterable[GivenAddress] = (),
        on_new: Literal["pymongo", "create", "error"] = "pymongo",
        **options: Any,
    ) -> None:
        if any(map(callable, addresses)):
            raise TypeError("call it to get a decorator: @mongoemu.patch()")
        if on_new not in ("pymongo", "create", "error"):
            raise ValueError(f"on_new is 'pymongo', 'create' or 'error', not {on_new!r}")
        given = [*addresses, *([servers] if isinstance(servers, str) else servers)]
        self._addresses = tuple(
            each if isinstance(each, str) else "{}:{}".format(*each)
            for each in given or ["localhost"]
        )
        self._on_new = on_new
        self._options = options
        self._active: list[ExitStack] = []

    def start(self) -> Server:
        with ExitStack() as stack:
            server = self._start_server()
            stack.callback(server.stop)
            addresses = () if self._on_new == "create" else self._addresses
            if self._on_new == "error":
                stack.enter_context(redirect((), self._refuse))
                addresses = (*addresses, server.uri)
            stack.enter_context(redirect(addresses, lambda: Destination.of(server)))
            self._active.append(stack.pop_all())
        return server

    def stop(self) -> None:
        if self._active:
            self._active.pop().close()

    def __enter__(self) -> Server:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __call__(self, target: Decorated) -> Decorated:
        if not isinstance(target, type):
            return self._around(target)  # type: ignore[no-any-return]
        if issubclass(target, TestCase):
            self._around_test_case(target)
        else:
            self._around_pytest_class(target)
        return target

    def _refuse(self) -> NoReturn:
        raise ValueError(f"mongoemu.patch allows clients only for {', '.join(self._addresses)}")

    def _start_server(self) -> Server:
        has_greenlets = not sys.modules.keys().isdisjoint({"gevent.monkey", "eventlet.patcher"})
        options: dict[str, Any] = {"process": has_greenlets, **self._options}
        server = Server(**{"port": _last_ports.get(self._addresses, 0), **options})
        try:
            server.start()
        except StartupError:  # the port may be taken; any other error is raised again below
            server = Server(**options)
            server.start()
        _last_ports[self._addresses] = server.port
        return server

    def _around(self, function: Callable[..., Any]) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        async def call_async(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return await function(*arguments, **keywords)

        def generate(*arguments: Any, **keywords: Any) -> Any:  # as a pytest fixture does
            with self:
                return (yield from function(*arguments, **keywords))

        if inspect.isasyncgenfunction(function):
            raise TypeError("in an async generator, use `with mongoemu.patch():`")
        if inspect.iscoroutinefunction(function):
            return wraps(function)(call_async)
        return wraps(function)(generate if inspect.isgeneratorfunction(function) else call)

    def _around_test_case(self, case: Any) -> None:
        """One server from `setUpClass` on. Each test is rolled back, with its `setUp`."""
        set_up_class, run = case.setUpClass.__func__, case.run
        servers: dict[type, Server] = {}

        def set_up_patched(cls: Any) -> None:
            servers[cls] = cls.mongoemu_server = cls.enterClassContext(self)
            cls.addClassCleanup(servers.pop, cls)
            set_up_class(cls)

        def run_isolated(test: TestCase, *arguments: Any, **keywords: Any) -> Any:
            server = servers.get(type(test))  # there is none if `setUpClass` has not run
            with server.isolated() if server else self:
                return run(test, *arguments, **keywords)

        case.setUpClass, case.run = classmethod(set_up_patched), run_isolated

    def _around_pytest_class(self, tests: type) -> None:
        """As for a `TestCase`. pytest calls these hooks before the class's other fixtures."""

        @contextmanager
        def serving(cls: Any) -> Iterator[None]:
            with self as cls.mongoemu_server:
                yield

        _enclose_hooks(tests, "class", serving)
        _enclose_hooks(tests, "method", lambda test: test.mongoemu_server.isolated())


def _enclose_hooks(
    tests: type, scope: str, block_for: Callable[[Any], AbstractContextManager[None]]
) -> None:
    """Begin a block before the class's `setup_<scope>`, and end it after `teardown_<scope>`."""
    hooks = {step: getattr(tests, f"{step}_{scope}", None) for step in ("setup", "teardown")}
    blocks: list[ExitStack] = []

    def run(step: str, *arguments: Any) -> None:
        if (hook := getattr(hooks[step], "__func__", hooks[step])) is not None:
            hook(*arguments[: len(inspect.signature(hook).parameters)])  # the last is optional

    def set_up(owner: Any, method: Any = None) -> None:
        with ExitStack() as stack:
            stack.enter_context(block_for(owner))
            run("setup", owner, method)
            blocks.append(stack.pop_all())

    def tear_down(owner: Any, method: Any = None) -> None:
        with blocks.pop():
            run("teardown", owner, method)

    bind: Any = classmethod if scope == "class" else lambda function: function
    setattr(tests, f"setup_{scope}", bind(set_up))
    setattr(tests, f"teardown_{scope}", bind(tear_down))
