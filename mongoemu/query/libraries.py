"""Compiled libraries that have no wheel for some Pythons, where pip leaves them to an extra."""

from functools import cache
from importlib import import_module
from typing import Any

from mongoemu_storage.values.errors import unsupported


@cache
def load_icu() -> Any:
    return _load("icu", "collations, search or non-ASCII text indexes without ICU", extra="icu")


@cache
def load_pcre2() -> Any:
    return _load("pcre2._cy", "regular expressions without PCRE2", extra="pcre")


def _load(module: str, features: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise unsupported(f'{features}: pip install "mongoemu[{extra}]"') from None
