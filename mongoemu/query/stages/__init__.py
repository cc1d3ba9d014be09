"""Aggregation stages: a registry, and the modules that fill it on first use."""

from importlib import import_module

from mongoemu.query.stages.registry import STAGES, StageType
from mongoemu_storage.values.errors import MongoError, unsupported

# Imported one by one, the most used first, until a stage is found.
_MODULES = (
    "selection",
    "reshaping",
    "group",
    "counting",
    "unwind",
    "lookup",
    "facet",
    "union",
    "documents",
    "output",
    "graph_lookup",
    "redact",
    "sample",
    "bucket",
    "windows",
    "fill",
    "densify",
    "geo_near",
    "change_streams",
    "unavailable",
)
_INTERNAL = ("$_internal", "$_addResharding", "$_analyzeShardKey", "$_unpackBucket")


def find_stage(name: str) -> StageType:
    if name not in STAGES and name not in all_stages(until=name):
        if name.startswith(_INTERNAL):
            raise unsupported(f"the internal stage {name}")
        raise MongoError(40324, f"Unrecognized pipeline stage name: '{name}'")
    return STAGES[name]


def all_stages(until: str = "") -> dict[str, StageType]:
    for module in _MODULES:
        if until in STAGES:
            break
        import_module(f"{__package__}.{module}")
    return STAGES
