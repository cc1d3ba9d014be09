"""Joins the options that a user gives with those of a configuration file."""

from typing import Any

from mongoemu.node.settings import Settings


def with_config(options: dict[str, Any]) -> dict[str, Any]:
    """The options, over those of the file that `config` names."""
    options = dict(options)
    if (path := options.pop("config", None)) is None:
        return options
    from mongoemu.launch.config_file import read_config

    stored = read_config(path)
    parameters = stored["setParameter"] | options.get("setParameter", {})
    return {**stored, **options, "setParameter": parameters}


def embedded_settings(options: dict[str, Any]) -> Settings:
    """For a server that another program owns: its port is any free one, and it never forks."""
    merged = with_config(options)
    for name in {"fork", "pidfilepath"} - options.keys():
        merged.pop(name, None)
    return Settings.of({"port": 0, **merged})
