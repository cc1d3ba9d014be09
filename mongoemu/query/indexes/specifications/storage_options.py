"""The `storageEngine` options of an index or collection. They are checked, and have no effect."""

import re
from typing import Any

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse, type_mismatch

_SIZES = """
    allocation_size dictionary internal_item_max internal_key_max internal_page_max key_gap
    leaf_item_max leaf_key_max leaf_page_max leaf_value_max memory_page_image_max memory_page_max
    os_cache_dirty_max os_cache_max prefix_compression_min split_deepen_min_child
    split_deepen_per_child split_pct
"""
_SWITCHES = """
    cache_resident exclusive ignore_in_memory_cache_size immutable internal_key_truncate
    prefix_compression
"""
_OTHERS = """
    app_metadata assert colgroups collator columns encryption extractor format huffman_key
    huffman_value import key_format log lsm source tiered_storage type value_format verbose
    write_timestamp_usage
"""
# The pattern of each value in a WiredTiger `configString`.
_SETTINGS = {
    **dict.fromkeys(_SIZES.split(), r"\d+[bkmgtpBKMGTP]*"),
    **dict.fromkeys(_SWITCHES.split(), "true|false|0|1|"),
    **dict.fromkeys(_OTHERS.split(), r"[^()\[\]]*"),
    "access_pattern_hint": "none|random|sequential",
    "block_allocation": "best|first",
    "block_compressor": "none|snappy|zlib|zstd|",
    "checksum": "on|off|uncompressed|unencrypted",
}
_INNERMOST = r"\([^()]*\)|\[[^\[\]]*\]"
_DEEPEST = 8


def check_storage_engine(options: Any) -> None:
    if type(options) is not dict:
        message = '"storageEngine" options must be a document if present'
        raise MongoError(codes.CannotCreateIndex, message)
    for name, value in options.items():
        if type(value) is not dict:
            raise bad_value(f"'storageEngine.{name}' has to be an embedded document.")
        if name != "wiredTiger":
            message = f"{name} is not a registered storage engine for this server"
            raise MongoError(codes.InvalidOptions, message)
        for option in value:
            if option != "configString":
                raise MongoError(codes.InvalidOptions, f"'{option}' is not a supported option.")
        _check_config_string(value.get("configString", ""))


def _check_config_string(text: Any) -> None:
    if type(text) is not str:
        raise type_mismatch("'configString' must be a string.")
    if "\0" in text:
        raise failed_to_parse("malformed 'configString' value.")
    for _ in range(_DEEPEST):
        text = re.sub(_INNERMOST, "", text)
    for setting in text.replace('"', "").split(","):
        name, _, value = map(str.strip, setting.replace(":", "=").partition("="))
        if name and not (name in _SETTINGS and re.fullmatch(_SETTINGS[name], value)):
            raise bad_value("22: Invalid argument")
