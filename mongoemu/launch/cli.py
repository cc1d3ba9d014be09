"""The `mongoemu` command."""

import argparse
import gc
import signal
import sys
from typing import Any, NoReturn

from mongoemu.launch import container
from mongoemu.node.limits import machine
from mongoemu.node.settings import (
    TLS_MODES,
    TUNING_OPTIONS,
    TUNING_SWITCHES,
    Settings,
    StartupError,
    announce,
)

_DEFAULT_URI = "mongodb://127.0.0.1:27017"


class _Parser(argparse.ArgumentParser):
    """It leaves out the options that are not given, and refuses in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        announce(message)
        sys.exit(2)


def _parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _server_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="mongoemu",
        description="A MongoDB 8.0 emulator for tests.",
        epilog="Other commands: `mongoemu ping [URI]`, `mongoemu token HEX`.",
    )
    add = parser.add_argument
    add("--port", type=int, help="default 27017; 0 picks a free port")
    add("--bind_ip", metavar="ADDRESSES", help="comma-separated; default 127.0.0.1")
    add(
        "--bind_ip_all",
        dest="bind_ip",
        action="store_const",
        const="0.0.0.0",
        help="every IPv4 address",
    )
    add("--dbpath", metavar="DIR", help="keep the data on disk; default: in memory")
    add("--replSet", metavar="NAME", help="be the primary of a replica set of this name")
    add("--topology", choices=("replicaset", "router", "standalone"), help="what to say in hello")
    add(
        "--advertise", metavar="HOST:PORT", help="the replica set's address; default localhost:PORT"
    )
    add("--strict", action="store_true", help="refuse what mongoemu adds to queries and tokens")
    add("--resume-token-version", type=int, choices=(0, 1, 2), help="default 2, as in MongoDB 8.0")
    add("--oplogSize", type=float, metavar="MB", help="the change log's size; default 64")
    add("--max-memory", type=float, metavar="MB", help="for data; default: half of what there is")
    add("--maxConns", type=int, metavar="N", help="the most connections at once")
    add("-v", "--verbose", action="store_true", help="print a line for each command")
    add("--allow-reset", action="store_true", help="let emuReset and emuRestore change --dbpath")
    add("--auth", action="store_true", help="require clients to log in")
    add("--noauth", dest="auth", action="store_false", help="the default")
    add("--keyFile", metavar="FILE", help="turns --auth on; the file is not read")
    add("--load", action="append", metavar="PATH", help="JSON, a mongodump folder or a .js script")
    add("--load-database", metavar="NAME", help="for loaded files outside a database's folder")
    add("--setParameter", type=_parameter, action="append", metavar="NAME=VALUE")
    add = parser.add_argument_group("TLS, as in mongod").add_argument
    add("--tlsMode", choices=TLS_MODES)
    add("--tlsCertificateKeyFile", metavar="FILE")
    add("--tlsCertificateKeyFilePassword", metavar="TEXT")
    add("--tlsCAFile", metavar="FILE")
    add("--tlsAllowConnectionsWithoutCertificates", action="store_true")
    add("--tlsAllowInvalidCertificates", action="store_true")
    add("--tlsAllowInvalidHostnames", action="store_true")
    add("--tlsDisabledProtocols", metavar="LIST")
    for name in TUNING_OPTIONS:
        add(f"--{name}", help=argparse.SUPPRESS)
    for name in TUNING_SWITCHES:
        add(f"--{name}", action="store_true", help=argparse.SUPPRESS)
    return parser


def _tool_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="mongoemu")
    tools = parser.add_subparsers(dest="command")
    token = tools.add_parser("token", help="print a resume token's fields")
    token.add_argument("data", metavar="HEX", help="its _data; base64 for a token of MongoDB 3.6")
    token.add_argument(
        "--type-bits", type=bytes.fromhex, default=None, metavar="HEX", help="its _typeBits"
    )
    ping = tools.add_parser("ping", help="exit with 0 if a server is ready")
    ping.add_argument("uri", nargs="?", metavar="URI", default=None)
    return parser


def _print_token(data: str, type_bits: bytes | None) -> int:
    from mongoemu.changes.tokens import token_from_text
    from mongoemu_storage.values.errors import MongoError
    from mongoemu_storage.values.render import render

    try:
        token = token_from_text(data, type_bits)
    except MongoError as error:
        announce(error)
        return 1
    for name, value in token.describe().items():
        print(f"{name}: {render(value)}".encode(errors="backslashreplace").decode())
    return 0


def _ping(uri: str | None) -> int:
    from mongoemu.launch.ping import why_not_ready

    own = container.published_address() if uri is None else None
    if problem := why_not_ready(own or (_DEFAULT_URI if uri is None else uri), own is not None):
        announce(problem)
    return 1 if problem else 0


def _serve(settings: Settings) -> None:
    gc.disable()  # starting makes no garbage, and a pass over a loaded store is slow
    import trio

    from mongoemu.server.collector import collect_garbage
    from mongoemu.server.service import Service

    machine.allow_all_open_files()
    service = Service(settings)
    container.publish_address(service.uri, settings)

    async def until_signalled() -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(collect_garbage, service.node)
            with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
                print(f"mongoemu is ready at {service.uri}", flush=True)
                await anext(signals)
            nursery.cancel_scope.cancel()

    service.run(until_signalled)


def _run_tool(words: list[str]) -> int:
    options = _tool_parser().parse_args(words)
    if options.command == "token":
        return _print_token(options.data, options.type_bits)
    return _ping(options.uri)


def _server_options(words: list[str]) -> dict[str, Any]:
    parser = _server_parser()
    parsed, unknown = parser.parse_known_args(words)
    # The `command: mongod ...` of a compose file that was written for the official image.
    for word in unknown[unknown[:1] == ["mongod"] :]:
        parser.error(f"{word.partition('=')[0]} is not supported; --help lists the options")
    options = vars(parsed)
    return {**options, "setParameter": dict(options.get("setParameter", ()))}


def main() -> int:
    words = sys.argv[1:]
    if words[:1] in (["ping"], ["token"]):
        return _run_tool(words)
    try:
        _serve(Settings.of(container.with_environment(_server_options(words))))
    except StartupError as error:
        announce(error)
        return 1
    return 0
