"""A plan's steps as `explain` shows them, with the stages that mongod puts around them."""

from collections.abc import Iterable

from mongoemu.query.filters.comparisons import In
from mongoemu.query.filters.elements import Mod, TypeMatch
from mongoemu.query.filters.nodes import ALWAYS_TRUE, Node
from mongoemu.query.filters.normalization import all_of
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu.query.indexes.keys import AFTER
from mongoemu.query.planner.index_scans import IndexScan, Lookup
from mongoemu.query.planner.predicates import conditions_of
from mongoemu.query.planner.steps import BlockingSort, Fetch, Limit, Skip, Step
from mongoemu_storage.indexes import IndexKey
from mongoemu_storage.tables import Table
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
    if plain and not covered and _sorts_all_by(root, included):
        inner = projected(root.inputs[0], projection)
        return Outer(root.stage, inner, root.details(), root.counts(), root.returned)
    return Outer(f"PROJECTION_{stage}", covered or root, {"transformBy": projection})


def _sorts_all_by(step: Step, paths: list[str]) -> bool:
    """Whether it is a sort without a limit that needs only these paths."""
    if type(step) is not BlockingSort or step.limit:
        return False
    return all(path in paths for path, _ in step.sort.fields)


def filter_on_keys(root: Step) -> None:
    """Move the tests that need only an index's key from a fetch to the scan below it."""
    for fetch in root.walk():
        if type(fetch) is Fetch and type(scan := fetch.inputs[0]) is IndexScan:
            conditions = conditions_of(fetch.condition)
            if moved := [node for node in conditions if _needs_only_key(node, scan)]:
                rest = [node for node in conditions if node not in moved]
                scan.condition = all_of(moved)
                fetch.condition = all_of(rest) if rest else ALWAYS_TRUE


def _needs_only_key(node: Node, scan: IndexScan) -> bool:
    if not isinstance(node, RegexMatch | Mod | TypeMatch | In):
        return False
    return not node.matches({}) and _holds(scan, node.path)


def skipping_keys(root: Step) -> Step:
    """The plan with its skip ahead of a fetch that tests nothing."""
    if type(root) is Limit:
        return Limit(skipping_keys(root.inputs[0]), root.amount)
    if type(root) is Skip and without_fetch(fetch := root.inputs[0], ()) and type(fetch) is Fetch:
        return Fetch(Skip(fetch.inputs[0], root.amount), ALWAYS_TRUE)
    return root


def count_keys_past_ranges(root: Step, table: Table) -> None:
    """Unless a scan has just one range, mongod finds the end of each by reading past it."""
    for scan in root.walk():
        if type(scan) is IndexScan and scan.exhausted and not scan.is_one_range:
            while not scan.index.order_some():
                pass
            past: list[IndexKey] = []
            for low, high in scan.ranges():
                high = high or low + AFTER
                scan.keys_examined += any(k >= high if scan.reverse else k < low for k in past)
                start, stop = ((), low) if scan.reverse else (high, AFTER)
                past, _, _ = table.read_index(scan.index, start, stop, scan.reverse, None, 1)
            scan.keys_examined += len(past)


def subplanned(root: Step) -> Step:
    """mongod plans the branches of a top-level `$or` one by one, in a stage of its own."""
    if root.stage in ("COUNT", "UPDATE", "DELETE", "BATCHED_DELETE"):
        root.inputs = [Outer("SUBPLAN", step) for step in root.inputs]
        return root
    return Outer("SUBPLAN", root)
