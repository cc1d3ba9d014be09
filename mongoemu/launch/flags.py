"""The server's flags. Each is one entry here, and a field of `Settings` of the same name."""

import argparse
from typing import Any, NoReturn

from mongoemu.node.settings import TLS_MODES, TUNING_OPTIONS, TUNING_SWITCHES, StartupError
from mongoemu.versions import VERSIONS


class UsageError(StartupError):
    """The command line, or the configuration file, is wrong."""


class Parser(argparse.ArgumentParser):
    """An argument parser that omits options which are not given, and reports errors in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _parameter(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def _octal(text: str) -> int:
    return int(text, 8 if text.startswith("0") else 10)


def _ssl_mode(text: str) -> str:
    return text.replace("SSL", "TLS")


def _value(metavar: str | None, help: str | None = None, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


def _switch(help: str | None = None, const: object = True, **more: Any) -> dict[str, Any]:
    return {"action": "store_const", "const": const, "help": help, **more}


# A flag's spellings, and its arguments for argparse.
_FLAGS = {
    "--version": _switch("print the versions of MongoDB and of mongoemu"),
    "-f --config": _value("FILE", "mongod's configuration file; flags override it"),
    "--port": _value("N", "default 27017; 0 picks a free port", type=int),
    "--bind_ip": _value("ADDRESSES", "hosts and socket paths, with commas; default localhost"),
    "--bind_ip_all": _switch("every address", "*", dest="bind_ip"),
    "--ipv6": _switch("listen on the IPv6 addresses of names too"),
    "--unixSocketPrefix": _value("DIR", "the folder of mongodb-PORT.sock; default /tmp"),
    "--nounixsocket": _switch("do not make that socket"),
    "--filePermissions": _value("MODE", "of Unix sockets; default 0700", type=_octal),
    "--fork": _switch("go to the background once ready"),
    "--pidfilepath": _value("FILE", "write the process id there"),
    "--shutdown": _switch("stop the server that has this --dbpath"),
    "--logpath": _value("FILE", "write the log there, and not to standard output"),
    "--logappend": _switch("do not set an earlier log aside"),
    "--logRotate": _value(None, choices=("rename", "reopen")),
    "--profile": _value(None, "every database's profiling level", type=int, choices=(0, 1, 2)),
    "--slowms": _value("N", "the profiler's threshold; default 100", type=int),
    "--slowOpSampleRate": _value("SHARE", "of slow operations to profile", type=float),
    "--notablescan": _switch("refuse queries that scan a collection"),
    "--noscripting": _switch("refuse JavaScript in queries"),
    "--timeZoneInfo": _value("DIR", "time zone rules; default: the tzdata package's"),
    "--dbpath": _value("DIR", "keep the data on disk; default: in memory"),
    "--replSet --replSetName": _value("NAME", "be the primary of a replica set of this name"),
    "--members": _value("N", "be a replica set of N, on consecutive ports", type=int),
    "--enableMajorityReadConcern": _value(None, argparse.SUPPRESS, nargs="?", choices=("true",)),
    "--topology": _value(
        None, "what to say in hello", choices=("replicaset", "router", "standalone")
    ),
    "--advertise": _value("HOST:PORT", "the replica set's address; default localhost:PORT"),
    "--server-version": _value("V", f"answer as MongoDB {', '.join(VERSIONS)}; default 8.0"),
    "--strict": _switch("refuse what mongoemu adds to queries and tokens"),
    "--seed": _value("N", "for orders that MongoDB leaves open, $rand and $sample", type=int),
    "--resume-token-version": _value(
        None, "default 2, as in MongoDB 8.0", type=int, choices=(0, 1, 2)
    ),
    "--oplogSize": _value("MB", "the change log's size; default 64", type=float),
    "--max-memory": _value("MB", "for data; default: half of what there is", type=float),
    "--maxConns": _value("N", "the most connections at once", type=int),
    "-v --verbose": _switch("print a line for each command"),
    "--allow-reset": _switch("let resets, restores and the clock change --dbpath"),
    "--auth": _switch("require clients to log in"),
    "--noauth": _switch("the default", False, dest="auth"),
    "--keyFile": _value("FILE", "turns --auth on; the processes of one set share it"),
    "--clusterAuthMode": _value(
        None, "turns --auth on", choices=("keyFile", "sendKeyFile", "sendX509", "x509")
    ),
    "--transitionToAuth": _switch("with --keyFile, turn --auth off"),
    "--load": _value("PATH", "JSON, a mongodump folder or a .js script", action="append"),
    "--initdb": _value("DIR", "run its .js and .sh scripts; default /docker-entrypoint-initdb.d"),
    "--load-database": _value("NAME", "for loaded files outside a database's folder"),
    "--setParameter": _value("NAME=VALUE", type=_parameter, action="append"),
    "--tlsMode --sslMode": _value(None, type=_ssl_mode, choices=TLS_MODES),
    "--tlsOnNormalPorts --sslOnNormalPorts": _switch(None, "requireTLS", dest="tlsMode"),
    "--tlsCertificateKeyFile --sslPEMKeyFile": _value("FILE"),
    "--tlsCertificateKeyFilePassword --sslPEMKeyPassword": _value("TEXT"),
    "--tlsCAFile --sslCAFile": _value("FILE"),
    "--tlsAllowConnectionsWithoutCertificates --sslAllowConnectionsWithoutCertificates": _switch(),
    "--tlsWeakCertificateValidation --sslWeakCertificateValidation": _switch(
        argparse.SUPPRESS, dest="tlsAllowConnectionsWithoutCertificates"
    ),
    "--tlsAllowInvalidCertificates --sslAllowInvalidCertificates": _switch(),
    "--tlsAllowInvalidHostnames --sslAllowInvalidHostnames": _switch(),
    "--tlsDisabledProtocols --sslDisabledProtocols": _value("LIST"),
    **{f"--{name}": _value(None, argparse.SUPPRESS) for name in TUNING_OPTIONS},
    **{f"--{name}": _switch(argparse.SUPPRESS) for name in TUNING_SWITCHES},
}
_BY_SPELLING = {name: flag for names, flag in _FLAGS.items() for name in names.split()}


def is_switch(name: str) -> bool:
    return "const" in _BY_SPELLING.get(f"--{name}", ())


def _parser(words: list[str]) -> Parser:
    """Adding a flag is slow, so it lacks those that the words cannot need."""
    parser = Parser(
        prog="mongoemu",
        description="A MongoDB emulator for tests.",
        epilog="Other commands: `mongoemu run [FLAGS] -- COMMAND`, `mongoemu ping [URI]`, "
        "`mongoemu token HEX`.",
    )
    given = {word.partition("=")[0] for word in words}
    has_short = any(word[:1] == "-" != word[1:2] for word in words)
    for spellings, arguments in _FLAGS.items():
        if has_short or not given.isdisjoint([*spellings.split(), "--help"]):
            parser.add_argument(*spellings.split(), **arguments)
    return parser


def _usual_spelling(word: str) -> str:
    """mongod also takes `-port` for `--port`, and a level of `--verbose`."""
    if word.startswith(("--verbose=", "--vv")):
        return "--verbose"
    return f"-{word}" if f"-{word.partition('=')[0]}" in _BY_SPELLING else word


def parse_flags(words: list[str]) -> dict[str, Any]:
    """The options that a command line gives, by their names in `Settings`."""
    words = list(map(_usual_spelling, words))
    parsed, unknown = _parser(words).parse_known_args(words)
    # A leading `mongod` is skipped: compose files for the official image have `command: mongod`.
    for word in unknown[unknown[:1] == ["mongod"] :]:
        raise UsageError(f"{word.partition('=')[0]} is not supported; --help lists the options")
    options = vars(parsed)
    options.pop("enableMajorityReadConcern", None)  # it cannot be turned off
    return {**options, "setParameter": dict(options.get("setParameter", ()))}
