"""The server's flags. Each is one entry here, and a field of `Settings` of the same name."""

import argparse
import sys
from typing import Any, NoReturn

from mongoemu.node.settings import TLS_MODES, TUNING_OPTIONS, TUNING_SWITCHES, announce


class Parser(argparse.ArgumentParser):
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


def _value(metavar: str | None, help: str | None = None, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


def _switch(help: str | None = None, const: object = True, **more: Any) -> dict[str, Any]:
    return {"action": "store_const", "const": const, "help": help, **more}


# A flag's spellings, and its arguments for argparse.
_FLAGS = {
    "--port": _value("N", "default 27017; 0 picks a free port", type=int),
    "--bind_ip": _value("ADDRESSES", "comma-separated; default 127.0.0.1"),
    "--bind_ip_all": _switch("every IPv4 address", "0.0.0.0", dest="bind_ip"),
    "--dbpath": _value("DIR", "keep the data on disk; default: in memory"),
    "--replSet": _value("NAME", "be the primary of a replica set of this name"),
    "--topology": _value(
        None, "what to say in hello", choices=("replicaset", "router", "standalone")
    ),
    "--advertise": _value("HOST:PORT", "the replica set's address; default localhost:PORT"),
    "--strict": _switch("refuse what mongoemu adds to queries and tokens"),
    "--resume-token-version": _value(
        None, "default 2, as in MongoDB 8.0", type=int, choices=(0, 1, 2)
    ),
    "--oplogSize": _value("MB", "the change log's size; default 64", type=float),
    "--max-memory": _value("MB", "for data; default: half of what there is", type=float),
    "--maxConns": _value("N", "the most connections at once", type=int),
    "-v --verbose": _switch("print a line for each command"),
    "--allow-reset": _switch("let emuReset and emuRestore change --dbpath"),
    "--auth": _switch("require clients to log in"),
    "--noauth": _switch("the default", False, dest="auth"),
    "--keyFile": _value("FILE", "turns --auth on; the file is not read"),
    "--load": _value("PATH", "JSON, a mongodump folder or a .js script", action="append"),
    "--load-database": _value("NAME", "for loaded files outside a database's folder"),
    "--setParameter": _value("NAME=VALUE", type=_parameter, action="append"),
    "--tlsMode": _value(None, choices=TLS_MODES),
    "--tlsCertificateKeyFile": _value("FILE"),
    "--tlsCertificateKeyFilePassword": _value("TEXT"),
    "--tlsCAFile": _value("FILE"),
    "--tlsAllowConnectionsWithoutCertificates": _switch(),
    "--tlsAllowInvalidCertificates": _switch(),
    "--tlsAllowInvalidHostnames": _switch(),
    "--tlsDisabledProtocols": _value("LIST"),
    **{f"--{name}": _value(None, argparse.SUPPRESS) for name in TUNING_OPTIONS},
    **{f"--{name}": _switch(argparse.SUPPRESS) for name in TUNING_SWITCHES},
}


def server_options(words: list[str]) -> dict[str, Any]:
    """The options that a command line gives, by their names in `Settings`."""
    parser = Parser(
        prog="mongoemu",
        description="A MongoDB 8.0 emulator for tests.",
        epilog="Other commands: `mongoemu ping [URI]`, `mongoemu token HEX`.",
    )
    for spellings, arguments in _FLAGS.items():
        parser.add_argument(*spellings.split(), **arguments)
    parsed, unknown = parser.parse_known_args(words)
    # The `command: mongod ...` of a compose file that was written for the official image.
    for word in unknown[unknown[:1] == ["mongod"] :]:
        parser.error(f"{word.partition('=')[0]} is not supported; --help lists the options")
    options = vars(parsed)
    return {**options, "setParameter": dict(options.get("setParameter", ()))}
