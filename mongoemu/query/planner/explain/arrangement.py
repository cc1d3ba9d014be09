"""Rearranges a plan into mongod's shape for `explain`, without changing its results.

mongoemu's index scans yield whole records, so its own plans never fetch late or project early.
"""

from collections.abc import Iterable, Sequence
from copy import copy

from mongoemu.query.filters.elements import Exists
from mongoemu.query.filters.nodes import ALWAYS_TRUE, Matcher
from mongoemu.query.filters.normalization import all_of
from mongoemu.query.paths import overlap
from mongoemu.query.planner.bounds import Field, bounds_of
from mongoemu.query.planner.bounds.implication import implies
from mongoemu.query.planner.bounds.intervals import includes
from mongoemu.query.planner.bounds.predicates import conditions_of, seeks_null, tested_path
from mongoemu.query.planner.covering import holds, is_tested_on_keys, needs_only_keys
from mongoemu.query.planner.explain.description import CountScan, Express, Outer
from mongoemu.query.planner.plans import Plan
from mongoemu.query.planner.steps import BlockingSort, Fetch, Limit, Skip, Step, Union
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu_storage.values.types import NUMBER_TYPES, Document, is_true


def arrange(plan: Plan, paths: Sequence[str] | None) -> None:
    """Rearrange the plan in place. `paths` are the fields that the command reads; None for all."""
    for step in plan.root.walk():
        if type(step) is Fetch:
            _move_tests(step, paths)
        elif type(step) is IndexScan and not step.is_one_range:
            step.read_key_by_key()
    for step in plan.root.walk():
        if isinstance(step, Union):
            step.inputs = [on_keys(branch, ()) or branch for branch in step.inputs]
    plan.root = _fetching_late(plan.root)


def _move_tests(fetch: Fetch, paths: Sequence[str] | None) -> None:
    """Move tests that need only keys from FETCH to IXSCAN. Tests for null stay in FETCH."""
    scans = [step for step in fetch.inputs[0].walk() if isinstance(step, IndexScan)]
    conditions = [*conditions_of(fetch.condition)]
    if type(scan := fetch.inputs[0]) is IndexScan:
        conditions = [node for node in conditions if not _goes_without_saying(node, scan)]
        moved = [node for node in conditions if is_tested_on_keys(node, scan)]
        conditions = [node for node in conditions if node not in moved]
        scan.condition = all_of(moved)
    if scans and all(each.met is scans[0].met for each in scans):
        nulls = [node for node in scans[0].met if seeks_null(node)]
        covered = paths is not None and holds(scans[0], paths) and not conditions
        if not covered or any(tested_path(node) in (paths or ()) for node in nulls):
            conditions += nulls
    fetch.condition = all_of(conditions)


def _goes_without_saying(node: Matcher, scan: IndexScan) -> bool:
    """Whether mongod omits the test, as implied by a partial filter or wildcard bounds."""
    definition = scan.definition
    field = Field(definition.collator, True, False)
    if definition.partial is not None and implies(definition.partial.root, node, field):
        return True
    if definition.kind != "wildcard" or (path := tested_path(node)) not in scan.fields:
        return False
    bounds = bounds_of(node, field)
    exact = type(node) is Exists or (bounds is not None and bounds.exact)
    return (
        exact
        and bounds is not None
        and includes(bounds.intervals, scan.bounds[scan.fields.index(path)])
    )


def _fetching_late(root: Step) -> Step:
    """Move SKIP, and a SORT on index keys, below a FETCH that has no filter."""
    if type(root) not in (Limit, Skip, BlockingSort):
        return root
    root.inputs = (below := _fetching_late(root.inputs[0]),)
    if type(root) is Limit or type(below) is not Fetch or not needs_only_keys(root, ()):
        return root
    root.inputs, below.inputs = below.inputs, (root,)
    if type(root) is BlockingSort:
        root.sorts_documents = False
    return below


def on_keys(root: Step, paths: Iterable[str]) -> Step | None:
    """The plan without its FETCH if the index covers `paths`; otherwise None."""
    if type(root) is Limit:
        return (inner := on_keys(root.inputs[0], paths)) and _above(root, inner)
    return root.inputs[0] if type(root) is Fetch and needs_only_keys(root, paths) else None


def counted(root: Step) -> Step:
    """The plan as for a count: without FETCH, or as a COUNT_SCAN, where that is possible."""
    scan = on_keys(root, ()) or root
    if type(scan) is IndexScan and scan.is_one_range and scan.condition is ALWAYS_TRUE:
        return CountScan(scan)
    return scan


def unlimited(root: Step) -> Step:
    """The plan without SKIP and LIMIT, for a parent stage that applies those itself."""
    if type(root) is Fetch and type(root.inputs[0]) is Skip:
        return _above(root, root.inputs[0].inputs[0])
    return unlimited(root.inputs[0]) if type(root) in (Limit, Skip) else root


def _above(step: Step, source: Step) -> Step:
    step = copy(step)
    step.inputs = (source,)
    return step


def included_paths(projection: Document) -> list[str] | None:
    """None unless it is an inclusion, and computes nothing."""
    flags = _flags(projection)
    if flags is None or not _includes(flags):
        return None
    return [path for path, included in {"_id": True, **flags}.items() if included]


def is_simple(projection: Document) -> bool:
    """Whether it only keeps or drops top-level fields."""
    flags = _flags(projection)
    return flags is not None and "." not in "".join(flags)


def _flags(projection: Document, prefix: str = "") -> dict[str, bool] | None:
    flags = {}
    for name, value in projection.items():
        if type(value) is bool or type(value) in NUMBER_TYPES:
            flags[prefix + name] = is_true(value)
        elif type(value) is dict and (inner := _flags(value, f"{prefix}{name}.")):
            flags |= inner
        else:
            return None
    return None if any("$" in path for path in flags) else flags


def _includes(flags: dict[str, bool]) -> bool:
    return next((flags[path] for path in flags if path != "_id"), flags.get("_id", False))


def projected(root: Step, projection: Document) -> Step:
    if type(root) is Express:
        return root
    if type(root) is Limit:
        return _above(root, projected(root.inputs[0], projection))
    flags, included = _flags(projection), included_paths(projection)
    keys = included and on_keys(root, included)
    top = keys or root
    sort = top.inputs[0] if type(top) is Skip else top
    if flags and type(sort) is BlockingSort and _may_precede(flags, sort):
        source = Fetch(sort.inputs[0], ALWAYS_TRUE) if keys else sort.inputs[0]
        inner = _above(sort, projected(source, projection))
        return inner if sort is top else _above(top, inner)
    stage = "COVERED" if keys else "SIMPLE"
    merged = keys and any(len(step.inputs) > 1 for step in keys.walk())
    if merged or not is_simple(projection):
        stage = "DEFAULT"
    return Outer(f"PROJECTION_{stage}", keys or root, {"transformBy": projection})


def _may_precede(flags: dict[str, bool], sort: BlockingSort) -> bool:
    """Whether the sort has no limit, and the projection keeps all that it needs."""
    paths: Sequence[str] = [path for path, _ in sort.sort.fields]
    if _includes(flags):
        return not sort.limit and all(flags.get(path, path == "_id") for path in paths)
    dropped = [path for path in flags if not flags[path]]
    return not sort.limit and not any(overlap(path, each) for path in paths for each in dropped)
