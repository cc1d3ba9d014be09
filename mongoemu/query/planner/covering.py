"""Covered projections, which mongod answers from index keys: in key order, null for missing."""

from collections.abc import Iterable, Sequence
from typing import Any

from mongoemu.query.filters.comparisons import In
from mongoemu.query.filters.elements import Mod, TypeMatch
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.filters.patterns import RegexMatch
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.paths import nested_field, with_nested_field
from mongoemu.query.planner.bounds.predicates import conditions_of, seeks_null
from mongoemu.query.planner.plans import Plan
from mongoemu.query.planner.steps import BlockingSort, Fetch, Limit, Skip, Step
from mongoemu.query.planner.steps.index_scans import IndexScan
from mongoemu.query.planner.steps.lookups import Lookup
from mongoemu_storage.values.types import MISSING, Document


def covered_paths(plan: Plan, tree: dict[str, Any]) -> list[str] | None:
    """The paths that an inclusion keeps, in the order of the index; None if it lacks any."""
    fields = _key_fields(plan)
    paths = fields and _kept_paths(tree)
    if not paths or not {*paths} <= {*fields}:
        return None
    if any(map(seeks_null, conditions_of(plan.query.filter.root))):
        return None
    if plan.scans and not needs_only_keys(plan.root, paths):
        return None
    return [path for path in fields if path in paths]


def _key_fields(plan: Plan) -> Sequence[str]:
    if isinstance(plan.root, Lookup):
        definition = definition_of(plan.root.index)
        # After a single-field lookup, covering would give what the document holds anyway.
        same = len(definition.fields) == 1
        return () if same or definition.arrays or definition.collator else definition.fields
    return plan.scans[0].fields if len(plan.scans) == 1 else ()


def needs_only_keys(root: Step, paths: Iterable[str]) -> bool:
    """Whether the keys of the plan's indexes answer for its tests, its sort and these paths."""
    paths = list(paths)
    while type(root) in (Limit, Skip, BlockingSort):
        paths += [path for path, _ in root.sort.fields] if type(root) is BlockingSort else []
        root = root.inputs[0]
    if type(root) is not Fetch:
        return False
    for node in conditions_of(root.condition):
        if type(scan := root.inputs[0]) is not IndexScan or not is_tested_on_keys(node, scan):
            return False
    return not any(
        type(step) is Fetch or (isinstance(step, IndexScan) and not holds(step, paths))
        for step in root.inputs[0].walk()
    )


def is_tested_on_keys(node: Matcher, scan: IndexScan) -> bool:
    if not isinstance(node, RegexMatch | Mod | TypeMatch | In):
        return False
    return not node.matches({}) and holds(scan, [node.path])


def holds(scan: IndexScan, paths: Iterable[str]) -> bool:
    definition = scan.definition
    return all(
        path in scan.fields
        and definition.collator is None
        and definition.pattern.get(path) != "hashed"
        and (scan.stage == "DISTINCT_SCAN" or not definition.arrays_on(tuple(path.split("."))))
        for path in paths
    )


def _kept_paths(tree: dict[str, Any], prefix: str = "") -> list[str] | None:
    """The paths that an inclusion projection keeps; None if it computes any field."""
    paths = []
    for name, node in tree.items():
        if node is True:
            paths.append(prefix + name)
        elif node is not False:
            inner = _kept_paths(node, f"{prefix}{name}.") if type(node) is dict else None
            if inner is None:
                return None
            paths += inner
    return paths


def from_keys(paths: list[str], documents: list[Document]) -> list[Document]:
    if "." not in "".join(paths):
        return [{name: document.get(name) for name in paths} for document in documents]
    results: list[Document] = [{} for _ in documents]
    for path in [tuple(path.split(".")) for path in paths]:
        values = [nested_field(document, path) for document in documents]
        results = [
            with_nested_field(result, path, None if value is MISSING else value)
            for result, value in zip(results, values)
        ]
    return results
