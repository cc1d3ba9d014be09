"""The `mongoemu` command."""

import argparse
import gc
import signal
import sys

from mongoemu.settings import Settings, StartupError


def _parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mongoemu",
        description="A MongoDB 8.0 emulator for tests.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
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
    add("-v", "--verbose", action="store_true", help="print a line for each command")
    add("--allow-reset", action="store_true", help="let emuReset and emuRestore change --dbpath")
    add("--auth", action="store_true", help="require clients to log in")
    add("--setParameter", type=_parameter, action="append", metavar="NAME=VALUE")
    tools = parser.add_subparsers(title="other commands", dest="command", metavar="COMMAND")
    token = tools.add_parser("token", help="print a resume token's fields")
    token.add_argument("data", metavar="HEX", help="its _data; base64 for a token of MongoDB 3.6")
    token.add_argument("--type-bits", type=bytes.fromhex, metavar="HEX", help="its _typeBits")
    ping = tools.add_parser("ping", help="exit with 0 if a server is ready")
    ping.add_argument("uri", nargs="?", metavar="URI", default="mongodb://127.0.0.1:27017")
    return parser


def _print_token(data: str, type_bits: bytes | None) -> int:
    from mongoemu.changes.tokens import token_from_text
    from mongoemu_storage.errors import MongoError
    from mongoemu_storage.render import render

    try:
        token = token_from_text(data, type_bits)
    except MongoError as error:
        print(f"mongoemu: {error}", file=sys.stderr)
        return 1
    for name, value in token.describe().items():
        print(f"{name}: {render(value)}".encode(errors="backslashreplace").decode())
    return 0


def _ping(uri: str) -> int:
    from mongoemu.ping import why_not_ready

    if problem := why_not_ready(uri):
        print(f"mongoemu: {problem}", file=sys.stderr)
    return 1 if problem else 0


def _serve(settings: Settings) -> None:
    gc.disable()  # starting makes no garbage, and a pass over a loaded store is slow
    import trio

    from mongoemu.server.service import Service

    service = Service(settings)
    gc.freeze()
    gc.enable()

    async def until_signalled() -> None:
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            print(f"mongoemu is ready at {service.uri}", flush=True)
            await anext(signals)

    service.run(until_signalled)


def main() -> int:
    options = vars(_parser().parse_args())
    command = options.pop("command", None)
    if command == "token":
        return _print_token(options["data"], options["type_bits"])
    if command == "ping":
        return _ping(options["uri"])
    options["setParameter"] = dict(options.get("setParameter", ()))
    try:
        _serve(Settings(**options))
    except StartupError as error:
        print(f"mongoemu: {error}", file=sys.stderr)
        return 1
    return 0
