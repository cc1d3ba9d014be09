"""Joins the options that a user gives with those of a configuration file."""

from typing import Any

from mongoemu.node.settings import Settings


def with_config(options: dict[str, Any]) -> dict[str, Any]:
    """The options in the file that `config` names, overridden by the other given options."""
    options = dict(options)
    if (path := options.pop("config", None)) is None:
        return options
    from mongoemu.launch.config_file import read_config

    stored = read_config(path)
    parameters = stored["setParameter"] | options.get("setParameter", {})
    return {**stored, **options, "setParameter": parameters}


def embedded_settings(options: dict[str, Any]) -> Settings:
    """Settings for `Server` and `mongoemu run`: any free port by default, and no `--fork`."""
    merged = with_config(options)
    for name in {"fork", "pidfilepath"} - options.keys():
        merged.pop(name, None)
    return Settings.of({"port": 0, **merged})
