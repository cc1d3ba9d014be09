"""`$group`."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from mongoemu.query.accumulators import compile_accumulated_field
from mongoemu.query.accumulators.keys import equality_keys
from mongoemu.query.context import Context
from mongoemu.query.expressions import Constant, Expression, FieldPath, compile_expression
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import WHOLE, Batches, Stage, in_batches
from mongoemu.query.planner import Plan
from mongoemu.query.planner.access.distinct import DistinctScan
from mongoemu.query.spilling import GROUP_METER
from mongoemu.query.stages.grouping.groups import Groups, Outputs
from mongoemu_storage.values import codes
from mongoemu_storage.values.columns import kinds_of, missing_as_null
from mongoemu_storage.values.errors import MongoError, unsupported
from mongoemu_storage.values.order import Key, order_key
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import (
    MISSING,
    NUMBER_TYPES,
    UNDEFINED,
    Document,
    Missing,
    Undefined,
    is_true,
)

# These read data that their operands do not name.
_READ_UNNAMED = frozenset({"$meta", "$accumulator"})
_RETRACED = 100  # after an error, this many documents are grouped again one by one
_MOST_SORTED = 250  # groups; more are scrambled without being sorted first
_LIMIT_ERRORS = (codes.ExceededMemoryLimit, codes.MaxTimeMSExpired, codes.Interrupted)


def paths_read(keys: Sequence[Expression], outputs: Outputs) -> set[Path]:
    expressions = [*keys, *(output.argument for output in outputs.values())]
    nodes = [node for expression in expressions for node in expression.walk()]
    if _READ_UNNAMED & ({node.name for node in nodes} | {each.name for each in outputs.values()}):
        return {WHOLE}
    return {node.path for node in nodes if type(node) is FieldPath}


class GroupStage(Stage):
    """Groups by `key`. `group_spec` has the `_id` and the accumulators as they were written."""

    groups = replaces = copies_values = True
    _scan_direction = 0  # of mongod's distinct scan, relative to the input; 0 without one
    _lasts_path: str | None = None  # the group key, if only each key's last document counts

    def __init__(
        self, key: Expression, outputs: Outputs, group_spec: Document, context: Context
    ) -> None:
        self.key = key
        self.outputs = outputs
        self.group_spec = group_spec
        self._names = list(group_spec["_id"]) if key.name == "object" else []
        self._parts = key.operands if self._names else [key]
        self.counts = all(type(each) is Constant for each in self.expressions())
        paths: list[Path] = [("_id", name) for name in self._names] or [("_id",)]
        self.renames = [
            (path, part.path[0])
            for path, part in zip(paths, self._parts)
            if type(part) is FieldPath and len(part.path) == 1
        ]
        self._may_use_disk = context.may_use_disk
        self._collator = context.collator
        self._environment = context.environment
        only = self._parts[0] if len(self._parts) == 1 else None
        if type(only) is FieldPath:
            operators = {each.name for each in outputs.values()}
            if operators <= {"$first"}:
                self.distinct_path = ".".join(only.path)
            elif operators == {"$last"}:
                self._lasts_path = ".".join(only.path)

    def expressions(self) -> list[Expression]:
        return [*self._parts, *(output.argument for output in self.outputs.values())]

    def needs(self) -> set[Path]:
        return paths_read(self._parts, self.outputs)

    def follow(self, plan: Plan) -> None:
        self._scan_direction = int(any(type(scan) is DistinctScan for scan in plan.scans))
        if (sort := plan.query.sort) and plan.scans and not plan.blocking_sort:
            self._scan_direction -= self._lasts_path in dict(sort.fields)

    def run(self, batches: Batches) -> Batches:
        groups = Groups(self.outputs, computes_ahead=True)
        earliest: list[Document] = []
        try:
            for documents in batches:
                if documents:
                    earliest += documents[: _RETRACED - len(earliest)]
                    self._add(groups, documents)
                    yield from groups.sweep_if_due()
                yield []
            results: list[Document] = []
            batches = groups.results()
            for batch in batches if self._may_use_disk else GROUP_METER.watch(batches, list):
                results += batch
                yield []
            yield from in_batches(self._in_order(results) if len(results) > 1 else results)
        except MongoError as error:
            if error.code not in _LIMIT_ERRORS:
                self._retrace(earliest)
            raise

    def _in_order(self, results: list[Document]) -> list[Document]:
        """The groups scrambled like mongod's hash table, or in a distinct scan's order."""
        if self._scan_direction:
            return results[:: self._scan_direction]
        # Sort first, so that scrambling cannot happen to sort them.
        if len(results) <= _MOST_SORTED:
            results.sort(key=self._id_key)
        return self._environment.chance.scrambled(results)

    def _id_key(self, result: Document) -> Key:
        return order_key(result["_id"], self._collator)

    def _retrace(self, documents: list[Document]) -> None:
        """Group the documents one at a time, to raise the error that mongod would meet first."""
        groups = Groups(self.outputs)
        for document in documents:
            self._add(groups, [document])
            deque(groups.sweep(1), 0)

    def _add(self, groups: Groups, documents: list[Document]) -> None:
        if type(self.key) is Constant:
            if groups.add(None, documents):
                groups.ids.append(None if self.key.value is MISSING else self.key.value)
            return
        columns = [part.view(documents) for part in self._parts]
        if len(columns) == 1:
            values, keys = self._single_keys(columns[0])
        else:
            keys = list(zip(*map(self._part_keys, columns)))
            values = list(zip(*columns))
        new = groups.add(keys, documents)
        if new and keys is not values:
            new = list(map(dict(zip(reversed(keys), reversed(values))).__getitem__, new))
        groups.ids += map(self._object_id, new) if self._names else new

    def _single_keys(self, values: list[Any]) -> tuple[list[Any], list[Any]]:
        """The values and hash keys of a one-part group key, where missing counts as null."""
        kinds = kinds_of(values)
        if type(MISSING) in kinds:
            values = missing_as_null(values)
        return values, equality_keys(values, self._collator, kinds)

    def _part_keys(self, values: list[Any]) -> list[Any]:
        """Hash keys for part of a compound key, in which undefined counts as missing."""
        kinds = kinds_of(values)
        if Undefined in kinds:
            values, kinds = [MISSING if v is UNDEFINED else v for v in values], kinds | {Missing}
        return equality_keys(values, self._collator, kinds)

    def _object_id(self, value: Any) -> Document:
        if len(self._names) == 1:
            return {self._names[0]: value}
        return {name: part for name, part in zip(self._names, value) if part is not MISSING}


@stage("$group", reusable=True, drops_scores=True)
def compile_group(spec: Any, context: Context) -> Stage:
    if type(spec) is not dict:
        raise MongoError(15947, "a group's fields must be specified in an object")
    key = None
    outputs: Outputs = {}
    for name, item in spec.items():
        if str(name) == "_id":
            if key is not None:
                raise MongoError(15948, "a group's _id may only be specified once")
            key = _compile_key(item, context)
        elif name == "$doingMerge":
            raise _merge_refusal(item)
        else:
            outputs[name] = compile_accumulated_field(name, item, context)
    if key is None:
        raise MongoError(15955, "a group specification must include an _id")
    if context.profile.moves_shared_rankings:
        outputs = _shared_rankings_last(outputs, spec)
    return GroupStage(key, outputs, spec, context)


def _shared_rankings_last(outputs: Outputs, spec: Document) -> Outputs:
    """Move `$top`s or `$bottom`s that differ only in `output` last, as mongod does."""
    rankings = {
        name: (output.name, render(arguments["sortBy"]), render(arguments.get("n")))
        for name, output in outputs.items()
        if output.name.startswith(("$top", "$bottom")) and (arguments := spec[name][output.name])
    }
    if len(rankings) < 2:
        return outputs
    counts = Counter(rankings.values())
    shared = {name: outputs[name] for name, ranking in rankings.items() if counts[ranking] > 1}
    return {name: output for name, output in outputs.items() if name not in shared} | shared


def _merge_refusal(value: Any) -> MongoError:
    if is_true(value):
        return unsupported("$doingMerge in $group")
    return MongoError(17030, "$doingMerge should be true if present")


def _compile_key(spec: Any, context: Context) -> Expression:
    is_object = type(spec) is dict and not next(iter(spec), "$").startswith("$")
    if is_object:
        for item in spec.values():
            if type(item) is bool or type(item) in NUMBER_TYPES:
                raise MongoError(17390, "$group does not support inclusion-style expressions")
    key = compile_expression(spec, context)
    if is_object and len(spec) == 1 and type(key) is Constant:
        return Constant(dict.fromkeys(spec) | key.value)  # `{a: <missing>}` becomes `{a: null}`
    return key
