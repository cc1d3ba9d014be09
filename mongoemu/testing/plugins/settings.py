"""The plugin's command-line options and its settings in pytest's configuration file."""

import sys
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    real = "run the mongoemu fixtures against the real MongoDB at this URI"
    report = "end with the queries that scanned a collection, sorted in memory or were repeated"
    parser.getgroup("mongoemu").addoption("--mongoemu-real", metavar="URI", help=real)
    parser.getgroup("mongoemu").addoption("--mongoemu-report", action="store_true", help=report)
    parser.addini("mongoemu_real", real)
    parser.addini("mongoemu_members", "make the server a replica set of this many members")
    parser.addini("mongoemu_rollback", "undo what tests and fixtures write", "bool", default=True)
    parser.addini("mongoemu_versions", "the versions of MongoDB to run each test on", type="args")
    for name, text in {
        "env": "variables for the application: NAME, or NAME=TEMPLATE with {uri}, {host}, {port}",
        "redirect": "addresses (HOST:PORT) whose clients reach the test's server instead",
        "options": "keywords for the server, as lines of TOML such as `auth = true`",
    }.items():
        parser.addini(f"mongoemu_{name}", text, type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    listed_versions(config)  # a mistake in the setting ends the run at once


def real_uri(config: pytest.Config) -> str:
    """The URI of `--mongoemu-real`, or "". Until conftests are loaded, `option` is not filled."""
    early = getattr(config.known_args_namespace, "mongoemu_real", None)
    return str(config.getoption("mongoemu_real", None) or early or config.getini("mongoemu_real"))


def listed_versions(config: pytest.Config) -> list[str]:
    words = " ".join(map(str, config.getini("mongoemu_versions"))).replace(",", " ").split()
    for version in words:
        from mongoemu.versions import profile_of

        try:
            profile_of(version)
        except ValueError as error:
            raise pytest.UsageError(f"mongoemu_versions: {error}") from None
    # An older pytest compares parameters by identity, and would set session fixtures up anew.
    return [] if real_uri(config) else list(dict.fromkeys(map(sys.intern, words)))


def configured_options(config: pytest.Config) -> dict[str, Any]:
    """The keywords for `Server` that the settings give."""
    import tomllib

    try:
        options = tomllib.loads("\n".join(config.getini("mongoemu_options")))
    except tomllib.TOMLDecodeError as error:
        raise pytest.UsageError(f"the setting mongoemu_options is not TOML: {error}") from None
    if members := str(config.getini("mongoemu_members")).strip():
        if not members.isdecimal():
            raise pytest.UsageError(f"the setting mongoemu_members is a number, not {members!r}")
        options.setdefault("members", int(members))
    if versions := listed_versions(config):
        options["server_version"] = versions[0]
    return options
