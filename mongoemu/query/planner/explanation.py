"""A plan's steps as `explain` shows them, with the stages that mongod puts around them."""

from collections.abc import Iterable

from mongoemu.query.filters.nodes import ALWAYS_TRUE
from mongoemu.query.planner.index_scans import IndexScan, Lookup
from mongoemu.query.planner.steps import BlockingSort, Fetch, Limit, Skip, Step
from mongoemu_storage.values import NUMBER_TYPES, Document, is_true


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


class ExpressWrite(Step):
    """A lookup by `_id` and its write, which mongod shows as one stage."""

    def __init__(self, stage: str, lookup: Lookup, counts: Document, returned: int) -> None:
        self.stage = f"EXPRESS_{stage}"
        self.lookup = lookup
        self.keys_examined, self.documents_examined = lookup.keys_examined, lookup.returned
        self.returned = returned
        names = ("nWouldModify", "nWouldUpsert", "nWouldDelete")
        self._counts = {name: counts.get(name, 0) for name in names}

    def details(self) -> Document:
        return self.lookup.details()

    def counts(self) -> Document:
        return self.lookup.counts() | {"nReturned": self.returned} | self._counts


def describe(step: Step, with_counts: bool) -> Document:
    shown: Document = {"stage": step.stage}
    if isinstance(step, Lookup | ExpressWrite):
        counts = {**step.counts(), "nReturned": step.returned} if with_counts else {}
        return shown | step.details() | counts
    if step.condition is not ALWAYS_TRUE:
        shown["filter"] = step.condition.serialize()
    if with_counts:
        works = _works(step)
        shown |= {
            "nReturned": step.returned,
            "executionTimeMillisEstimate": 0,
            "works": works,
            "advanced": step.returned,
            "needTime": works - step.returned - 1,
            **dict.fromkeys(("needYield", "saveState", "restoreState"), 0),
            "isEOF": 1,
        }
    shown |= step.details() | (step.counts() if with_counts else {})
    inputs = [describe(each, with_counts) for each in step.inputs]
    if len(inputs) > 1:
        shown["inputStages"] = inputs
    elif inputs:
        shown["inputStage"] = inputs[0]
    return shown


def _works(step: Step) -> int:
    """A unit for each thing read, and one to find the end."""
    below = sum(map(_works, step.inputs))
    if type(step) is BlockingSort:
        return below + step.returned + 1
    return max(below, 1 + max(step.keys_examined, step.documents_examined, step.returned))


def without_fetch(root: Step, paths: Iterable[str]) -> Step | None:
    """The plan as it would be if the index's keys answered for the paths; None if they cannot."""
    if type(root) in (Limit, Skip, BlockingSort):
        sorted_by = [path for path, _ in root.sort.fields] if type(root) is BlockingSort else []
        inner = without_fetch(root.inputs[0], [*paths, *sorted_by])
        return inner and Outer(root.stage, inner, root.details(), root.counts(), root.returned)
    if type(root) is not Fetch or root.condition is not ALWAYS_TRUE:
        return None
    paths = list(paths)
    for step in root.inputs[0].walk():
        if type(step) is Fetch:
            return None
        if isinstance(step, IndexScan) and not all(_holds(step, path) for path in paths):
            return None
    return root.inputs[0]


def _holds(scan: IndexScan, path: str) -> bool:
    definition = scan.definition
    return (
        path in scan.fields
        and definition.collator is None
        and definition.pattern.get(path) != "hashed"
        and not definition.arrays_on(tuple(path.split(".")))
    )


def projected(root: Step, projection: Document) -> Step:
    if isinstance(root, Lookup):
        return root
    if type(root) is Limit:
        inner = projected(root.inputs[0], projection)
        return Outer(root.stage, inner, root.details(), returned=root.returned)
    plain = all(type(value) in (bool, *NUMBER_TYPES) for value in projection.values())
    flat = plain and not any("." in name for name in projection)
    included = [name for name, value in {"_id": 1, **projection}.items() if is_true(value)]
    covered = None
    if plain and any(map(is_true, projection.values())):
        covered = without_fetch(root, included)
    stage = "DEFAULT" if not flat else "COVERED" if covered else "SIMPLE"
    return Outer(f"PROJECTION_{stage}", covered or root, {"transformBy": projection})
