"""A plan's steps as `explain` shows them, with the stages that mongod puts around them."""

import re
from collections.abc import Collection

from mongoemu.query.context import Context
from mongoemu.query.filters.nodes import ALWAYS_TRUE, And, Matcher
from mongoemu.query.planner.bounds.predicates import ExprComparison, conditions_of, predicates_of
from mongoemu.query.planner.steps import BlockingSort, Limit, Step
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu_storage.indexes import Index
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document

UNSHOWN = "UNSHOWN"
"""A projection that the slot-based engine omits from `explain`, but that uses up a `planNodeId`."""

_EXPR_OPERATORS = ("$eq", "$gt", "$gte", "$lt", "$lte")


class Outer(Step):
    """A stage for what a command does with the records. It is only shown, never run."""

    def __init__(
        self,
        stage: str,
        source: Step | None,
        details: Document | None = None,
        counts: Document | None = None,
        returned: int | None = None,
    ) -> None:
        self.stage = stage
        self.inputs = () if source is None else (source,)
        self._details = details or {}
        self._counts = counts or {}
        self.returned = source.returned if source and returned is None else returned or 0

    def details(self) -> Document:
        return self._details

    def counts(self) -> Document:
        return self._counts


class CountScan(Outer):
    """A scan of one range whose entries are only counted."""

    def __init__(self, scan: IndexScan) -> None:
        details = scan.details()
        del details["direction"], details["indexBounds"]
        self.keys_examined = scan.keys_examined + scan.exhausted  # with the read that finds the end
        self.keys_past_end = scan.exhausted
        super().__init__(
            "COUNT_SCAN", None, details | {"indexBounds": _ends(scan)}, returned=scan.returned
        )


def _ends(scan: IndexScan) -> Document:
    ends: Document = {}
    for name, at_start in (("startKey", True), ("endKey", False)):
        key, inclusive = {}, True
        for field, (each,), way in zip(scan.fields, scan.bounds, scan.definition.directions):
            # After an exclusive end, later fields must skip all keys equal to that end.
            low = (at_start == (way > 0)) == inclusive
            key[field] = each.low_value if low else each.high_value
            inclusive &= len(each.low) == 2 if low else len(each.high) == 3
        ends |= {name: key, f"{name}Inclusive": inclusive}
    return ends


class IdHack(Step):
    """A lookup by `_id` for a command that has no express stage."""

    stage = "IDHACK"

    def __init__(self, found: int, reads_past_end: bool) -> None:
        self.reads_past_end = reads_past_end
        self.keys_examined = self.documents_examined = self.returned = found

    def counts(self) -> Document:
        return {"keysExamined": self.keys_examined, "docsExamined": self.documents_examined}


class Express(Step):
    """A query for one key, and its write, which mongod runs without planning, as one stage."""

    def __init__(self, index: Index, found: int) -> None:
        clustered = "clustered" in index.spec
        self.stage = "EXPRESS_CLUSTERED_IXSCAN" if clustered else "EXPRESS_IXSCAN"
        self.index = None if clustered else index
        self.keys_examined = 0 if clustered else found
        self.documents_examined = self.returned = found
        self.written: Document = {}

    def details(self) -> Document:
        index = self.index
        return {"keyPattern": render(index.spec["key"]), "indexName": index.name} if index else {}

    def counts(self) -> Document:
        read = {"keysExamined": self.keys_examined, "docsExamined": self.documents_examined}
        return {**read, "nReturned": self.returned, **self.written}


_READING = (
    *("COLLSCAN", "CLUSTERED_IXSCAN", "COUNT_SCAN", "FETCH", "IXSCAN"),
    *("GEO_NEAR_2D", "GEO_NEAR_2DSPHERE", "TEXT_MATCH"),
)
_POINT_ZERO = re.compile(r"(inf|nan|e[+-]\d+)\.0(?=[,\])])")


class Describer:
    """Turns steps into `explain` stages. `numbered` adds the slot-based engine's `planNodeId`."""

    def __init__(self, context: Context, with_counts: bool = False, numbered: bool = False) -> None:
        self.profile = context.profile
        self.namespace = str(context.namespace) if self.profile.stages_name_collection else ""
        self.with_counts = with_counts
        self.numbered = numbered
        self._number = 0

    def describe(self, step: Step, cut: bool = False) -> Document:
        """One step and its inputs. `cut` means that a parent stopped reading it before its end."""
        if type(step) is Express:
            return (
                {"stage": step.stage} | step.details() | (step.counts() if self.with_counts else {})
            )
        if step.stage == "SUBPLAN":  # mongod does not name the collection below this stage
            self.namespace = ""
        inputs = [self.describe(each, _cuts(step, cut)) for each in step.inputs]
        self._number += 1
        if step.stage == UNSHOWN:
            return inputs[0]
        shown: Document = {"stage": step.stage}
        if self.numbered:
            shown["planNodeId"] = self._number
        if step.condition is not ALWAYS_TRUE or (
            self.numbered and step.stage in ("COLLSCAN", "CLUSTERED_IXSCAN")
        ):
            scans = [each for each in step.walk() if isinstance(each, IndexScan)]
            bounded = [field for scan in scans for field in scan.fields]
            shown["filter"] = shown_filter(
                step.condition, bounded, self.profile.plans_show_expr_comparisons
            )
        named = {"nss": self.namespace} if self.namespace and step.stage in _READING else {}
        if self.with_counts:
            keys = {"keysExamined": step.keys_examined} if type(step) is CountScan else {}
            shown |= _effort(step, cut) | keys | named | step.details() | step.counts()
        else:
            shown |= named | step.details()
        if (
            "direction" in shown
            and "indexBounds" in shown
            and not self.profile.bounds_end_in_point_zero
        ):
            shown["indexBounds"] = {
                field: [_POINT_ZERO.sub(r"\1", interval) for interval in intervals]
                for field, intervals in shown["indexBounds"].items()
            }
        shown = self.profile.laid_out(step.stage, shown)
        if step.stage == "FETCH" and inputs[0].get("isFetching") is False:
            examined = {"docsExamined": step.documents_examined} if self.with_counts else {}
            return inputs[0] | {"isFetching": True} | examined
        if inputs:
            shown |= {"inputStages": inputs} if len(inputs) > 1 else {"inputStage": inputs[0]}
        return shown


def shown_filter(root: Matcher, bounded: Collection[str] = (), adds: bool = True) -> Document:
    """A filter as `explain` shows it. mongod puts `$_internalExprEq` and the like beside `$expr`.

    It leaves out those on the `bounded` fields, which an index scan has applied. Unless `adds`,
    it leaves out all of them but keeps their `$and`.
    """
    comparisons = sorted(
        (_EXPR_OPERATORS.index(node.operator), path, place, node.value)
        for path, predicates in predicates_of(conditions_of(root)).items()
        for place, predicate in enumerate(predicates)
        if type(node := predicate.node) is ExprComparison and path not in bounded
    )
    shown = root.serialize()
    if not comparisons:
        return shown
    clauses = shown.get("$and", [shown]) if type(root) is And else [shown]
    for rank, path, _, value in comparisons if adds else ():
        clauses.append({path: {f"$_internalExpr{_EXPR_OPERATORS[rank][1:].title()}": value}})
    return {"$and": clauses}


def _cuts(step: Step, cut: bool) -> bool:
    """Whether the step stopped reading its inputs before their end."""
    if type(step) is BlockingSort:
        return False
    return cut or _had_enough(step)


def _had_enough(step: Step) -> bool:
    return step.stops_early or (type(step) is Limit and step.returned == step.amount)


def _effort(step: Step, cut: bool) -> Document:
    works, ended = _works(step, cut), _has_ended(step, cut)
    return {
        "nReturned": step.returned,
        "executionTimeMillisEstimate": 0,
        "works": works,
        "advanced": step.returned,
        "needTime": max(works - step.returned - ended, 0),
        **dict.fromkeys(("needYield", "saveState", "restoreState"), 0),
        "isEOF": int(ended or _had_enough(step) or type(step) is IdHack),
    }


def _has_ended(step: Step, cut: bool) -> bool:
    return step.exhausted if isinstance(step, IndexScan) else not cut


def _works(step: Step, cut: bool) -> int:
    """`explain`'s `works`: one for each key or document read, and one to reach the end."""
    if type(step) is IdHack:
        return 1 + (step.reads_past_end and step.returned > 0 and not cut)
    if not step.inputs:
        read = max(step.keys_examined - step.keys_past_end, step.documents_examined)
        return read + _has_ended(step, cut)
    below = sum(_works(each, _cuts(step, cut)) for each in step.inputs)
    if type(step) is BlockingSort:
        return below + step.returned + (not cut)
    past_end = any(type(each) is IdHack and each.reads_past_end for each in step.inputs)
    asked_again = not cut and (step.returned > 0 or step.stage == "COUNT" or past_end)
    return below + (_had_enough(step) and asked_again)
