"""The privileges that a pipeline needs, read from its text before any of it is compiled.

A malformed stage needs nothing here, because compiling refuses it. A view needs only `find` on
its own name, as in mongod.
"""

from collections.abc import Callable, Iterator
from typing import Any

from mongoemu.node.users.privileges import ANY_NORMAL, CLUSTER, ROOT, Need
from mongoemu.query.pipeline import COLLECTIONLESS
from mongoemu.query.pipeline.registry import all_stages
from mongoemu_storage.namespaces import Namespace
from mongoemu_storage.values.types import UNDEFINED

_Rule = Callable[[Any, Namespace], Iterator[Need]]


def pipeline_needs(stages: Any, source: Namespace | None, db: str) -> Iterator[Need]:
    """The privileges for these stages. `source` is None if an outer pipeline feeds them."""
    stages = [stage for stage in stages if type(stage) is dict] if type(stages) is list else []
    if source is not None and not (stages and _reads_no_documents(next(iter(stages[0]), ""))):
        yield source, "find"
    for stage in stages:
        for name, spec in stage.items():
            if _repeats_a_field(spec) and name in _RULES:
                yield ROOT
            elif name in _RULES:
                yield from _RULES[name](spec, source or Namespace(db, COLLECTIONLESS))
            elif _reads_no_documents(name):
                yield ROOT


def _reads_no_documents(name: str) -> bool:
    kind = all_stages(until=name).get(name)
    return name == "$changeStream" or (kind is not None and kind.source)


def _repeats_a_field(spec: Any) -> bool:
    """Whether a field is given twice, so that a stage might use a value that was not checked."""
    return type(spec) is dict and any(type(name) is not str for name in spec)


def _field(spec: Any, name: str, default: Any = None) -> Any:
    value = spec.get(name) if type(spec) is dict else None
    return default if value is None or value is UNDEFINED else value


def _named(value: Any, db: str) -> Namespace:
    """A collection that is given by its name, or as `{db, coll}`."""
    if type(value) is dict:
        db, value = _field(value, "db") or db, _field(value, "coll")
    return Namespace(str(db), value if type(value) is str else COLLECTIONLESS)


def _join(field: str) -> _Rule:
    def rule(spec: Any, on: Namespace) -> Iterator[Need]:
        foreign = spec if type(spec) is str else _field(spec, field)
        if _repeats_a_field(foreign):
            yield ROOT
        namespace = _named(foreign, on.db)
        yield from pipeline_needs(_field(spec, "pipeline"), namespace, namespace.db)

    return rule


def _facet(spec: Any, on: Namespace) -> Iterator[Need]:
    for stages in spec.values() if type(spec) is dict else ():
        yield from pipeline_needs(stages, None, on.db)


def _out(spec: Any, on: Namespace) -> Iterator[Need]:
    yield from ((_named(spec, on.db), action) for action in ("insert", "remove"))


def _merge(spec: Any, on: Namespace) -> Iterator[Need]:
    into = _field(spec, "into", spec)
    target, matched = _named(into, on.db), _field(spec, "whenMatched")
    if _repeats_a_field(into):
        yield ROOT
    if matched != "fail":
        yield target, "update"
    if _field(spec, "whenNotMatched") not in ("fail", "discard"):
        yield target, "insert"


def _change_stream(spec: Any, on: Namespace) -> Iterator[Need]:
    if on.name == COLLECTIONLESS:
        on = ANY_NORMAL if _field(spec, "allChangesForCluster") else Namespace(on.db, "")
    yield from ((on, "changeStream"), (on, "find"))


def _on_collection(action: str) -> _Rule:
    return lambda _, on: iter([(on, action)])


def _for_other_users(action: str) -> _Rule:
    def rule(spec: Any, _: Namespace) -> Iterator[Need]:
        if _field(spec, "allUsers") or _field(spec, "users"):
            yield CLUSTER, action

    return rule


_RULES: dict[str, _Rule] = {
    "$lookup": _join("from"),
    "$graphLookup": _join("from"),
    "$unionWith": _join("coll"),
    "$facet": _facet,
    "$out": _out,
    "$merge": _merge,
    "$changeStream": _change_stream,
    "$documents": lambda *_: iter(()),
    **dict.fromkeys(
        ("$search", "$searchBeta", "$searchMeta", "$vectorSearch"), _on_collection("find")
    ),
    "$listSearchIndexes": _on_collection("listSearchIndexes"),
    "$collStats": _on_collection("collStats"),
    "$indexStats": _on_collection("indexStats"),
    "$planCacheStats": _on_collection("planCacheRead"),
    "$currentOp": _for_other_users("inprog"),
    "$listSessions": _for_other_users("listSessions"),
    "$listLocalSessions": _for_other_users("listSessions"),
}
