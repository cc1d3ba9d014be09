"""Watches one test's commands for scans, sorts in memory and repeated queries."""

from collections import Counter
from collections.abc import Iterator

from mongoemu.commands.controls.watching.reports import Watcher, described, report_of
from mongoemu.node.monitoring.findings import Finding, Observations
from mongoemu.node.monitoring.reports import CommandReport, one_line
from mongoemu.node.monitoring.traces import Trace
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.query.filters import compile_filter
from mongoemu.query.planner import Plan, Query
from mongoemu.query.planner.advice import serving_indexes
from mongoemu.query.planner.shapes import outline
from mongoemu_storage.namespaces import INTERNAL_DATABASES
from mongoemu_storage.values.render import render

_REPEATED = 5  # commands of one shape in one test
_MOST_LISTED = 50


class _Watch(Watcher):
    def __init__(self, node: Node) -> None:
        super().__init__(node, self._note)
        self.count = 0
        self.commands: list[CommandReport] = []
        self.scans: list[CommandReport] = []
        self.shapes: Counter[str] = Counter()
        self.slow: dict[str, tuple[str, str]] = {}  # by shape: its problem, and the remedy

    def _note(self, operation: Operation, trace: Trace) -> None:
        name = operation.command.name
        if name == "killCursors":
            return
        if name == "getMore" and trace.cursor is not None and trace.cursor.awaits_data:
            return  # how often a change stream polls depends on timing
        report = report_of(operation, trace)
        self.count += 1
        if len(self.commands) < _MOST_LISTED:
            self.commands.append(report)
        if name in ("getMore", "explain"):
            return
        shapes, scanned = set(), False
        for plan, query, label in _queries(name, trace):
            shape = _shape(label, plan, query)
            if label == name:
                shapes.add(shape)
            # As for `notablescan`, asking for all documents is no fault.
            scans = plan.scans_collection and bool(query.filter.spec or plan.blocking_sort)
            scanned |= scans
            if (scans or plan.blocking_sort) and shape not in self.slow:
                problems = ["collection scan"] * scans + ["sort in memory"] * plan.blocking_sort
                self.slow[shape] = " and ".join(problems), _remedy(plan, query)
        self.shapes.update(shapes)
        if scanned and len(self.scans) < _MOST_LISTED:
            self.scans.append(report)


def _queries(name: str, trace: Trace) -> Iterator[tuple[Plan, Query, str]]:
    """The queries on users' collections. A scanning join counts as a query on its field."""
    own = [(plan, None, name) for plan in trace.plans]
    joined = [(plan, path, "join") for each in trace.joins.values() for path, plan in each.items()]
    for plan, path, label in [*own, *joined]:
        db, collection = plan.table.collection.namespace
        if db not in INTERNAL_DATABASES and not collection.startswith("system."):
            query, context = plan.query, plan.query.context
            if path is not None and plan.scans_collection:
                query = Query(compile_filter({path: "$localField"}, context), context)
            yield plan, query, label


def _shape(label: str, plan: Plan, query: Query) -> str:
    sort = f" sort {render(dict(query.sort.fields))}" if query.sort else ""
    return f"{label} {plan.table.collection.namespace} {outline(query.filter.spec)}{sort}"


def _remedy(plan: Plan, query: Query) -> str:
    existing = [index.spec["key"] for index in plan.table.collection.indexes]
    specs = serving_indexes(plan.table, query)
    if not plan.scans_collection and all(spec["key"] in existing for spec in specs):
        return ""
    return " and ".join(
        render(spec["key"]) + (" with the query's collation" if "collation" in spec else "")
        for spec in specs
    )


def begin(node: Node) -> None:
    _Watch(node)


def finish(node: Node) -> Observations:
    watch = next(each for each in node.interceptors if isinstance(each, _Watch))
    node.interceptors.remove(watch)
    slow = [
        Finding(problem, one_line(shape), watch.shapes[shape] or 1, one_line(remedy))
        for shape, (problem, remedy) in watch.slow.items()
    ]
    repeated = [
        Finding("repeated", one_line(shape), times, "")
        for shape, times in watch.shapes.items()
        if times >= _REPEATED
    ]
    commands, scans = list(map(described, watch.commands)), list(map(described, watch.scans))
    return Observations(watch.count, commands, scans, slow + repeated)
