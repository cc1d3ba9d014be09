"""Changes the address of a pymongo client as it is made. motor makes such a client too.

The constructors themselves are wrapped, so it does not matter how or when a module imported them.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple
from weakref import WeakSet

from mongoemu.testing.redirection.uris import DEFAULT_PORT, Address, Destination, Uri, parse_address


class _Route(NamedTuple):
    addresses: frozenset[Address]
    destination: Callable[[], Destination]

    def covers(self, seeds: set[Address | None]) -> bool:
        return not self.addresses or not seeds.isdisjoint(self.addresses)


_routes: list[_Route] = []  # of those that list an address, the last one wins
_wrapped: WeakSet[Any] = WeakSet()


@contextmanager
def redirect(addresses: Iterable[str], destination: Callable[[], Destination]) -> Iterator[None]:
    """Each address is `HOST:PORT`, or a connection string for its hosts. No address means all."""
    hosts = (host for each in addresses for host in Uri.parse(each).hosts.split(","))
    route = _Route(frozenset(map(_checked_address, hosts)), destination)
    if "pymongo" in sys.modules:
        _wrap_clients(sys.modules["pymongo"])
    finder = _OnImport()
    sys.meta_path.insert(0, finder)
    _routes.append(route)
    try:
        yield
    finally:
        _routes.remove(route)
        sys.meta_path.remove(finder)


def _checked_address(text: str) -> Address:
    if (address := parse_address(text)) is None:
        raise ValueError(f"an address to redirect is HOST:PORT, not {text!r}")
    return address


class _OnImport:
    """Wraps pymongo when it is imported. Importing it ourselves would precede gevent's patches."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "pymongo":
            return None
        specs = (
            each.find_spec(name, path) for each in sys.meta_path if type(each) is not _OnImport
        )
        if (spec := next(filter(None, specs), None)) is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_wrap(module: ModuleType) -> None:
            execute(module)
            _wrap_clients(module)

        loader.exec_module = execute_and_wrap
        return spec


def _wrap_clients(pymongo: ModuleType) -> None:
    """Wrap the client classes for good; with no routes, the wrappers change nothing.

    They are taken from their own modules, because a test may have mocked `pymongo.MongoClient`.
    """
    kinds = [import_module("pymongo.mongo_client").MongoClient]
    if pymongo.version_tuple >= (4, 9):
        kinds.append(import_module("pymongo.asynchronous.mongo_client").AsyncMongoClient)
    for kind in kinds:
        if kind not in _wrapped:
            kind.__init__ = _rerouting(kind.__init__)
            _wrapped.add(kind)
    parser: Any = import_module("pymongo.uri_parser")
    if parser not in _wrapped:
        parser.parse_uri = _without_lookup(parser.parse_uri)
        _wrapped.add(parser)


def _route_for(uris: list[Uri], default_port: int) -> _Route | None:
    seeds = {parse_address(s, default_port) for uri in uris for s in uri.hosts.split(",")}
    return next((each for each in reversed(_routes) if each.covers(seeds)), None)


def _without_lookup(parse: Callable[..., Any]) -> Callable[..., Any]:
    """MongoEngine and Flask-PyMongo parse their URI first, and for `mongodb+srv` that asks DNS."""

    @wraps(parse)
    def parse_uri(uri: str, *rest: Any, **keywords: Any) -> Any:
        given = Uri.parse(str(uri))
        if given.scheme == "mongodb+srv" and _route_for([given], DEFAULT_PORT):
            uri = str(given.without_srv())
        return parse(uri, *rest, **keywords)

    return parse_uri


def _rerouting(initialize: Callable[..., None]) -> Callable[..., None]:
    @wraps(initialize)
    def __init__(
        self: Any, host: Any = None, port: Any = None, *rest: Any, **keywords: Any
    ) -> None:
        if _routes and isinstance(host, str | Iterable | None):
            given = host or self.HOST
            uris = [Uri.parse(str(each)) for each in ([given] if isinstance(given, str) else given)]
            if route := _route_for(uris, port if isinstance(port, int) else self.PORT):
                original = next((uri for uri in uris if uri.scheme), uris[0])
                host, keywords = route.destination().rewrite(original, keywords)
        initialize(self, host, port, *rest, **keywords)

    return __init__
