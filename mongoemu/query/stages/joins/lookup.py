"""$lookup: adds to each document an array of the foreign documents that match it."""

from collections.abc import Generator, Sequence
from itertools import chain
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.fields import OBJECT, STRING, Fields, anything
from mongoemu.query.metadata import without_metadata
from mongoemu.query.paths import Path, before_position, parse_field_path, with_nested_fields
from mongoemu.query.pipeline import stage_list
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import BATCH_SIZE, Batches, Stage
from mongoemu.query.stages.joins.by_value import Join
from mongoemu.query.stages.joins.correlation import (
    Search,
    search_by_fields,
    search_by_variables,
    varies,
)
from mongoemu.query.stages.joins.joining import JoinStage
from mongoemu.query.stages.joins.subpipelines import (
    MAX_RESULT_BYTES,
    Let,
    SubPipeline,
    documents_source,
    estimated_bytes,
    ignores_collection,
    parse_from,
    pipeline_field,
    require_object,
)
from mongoemu_storage.values.errors import MongoError, bad_value, failed_to_parse
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, Undefined, type_name

_WORTH_MEASURING = 100  # foreign documents
_WORK_A_BATCH = 4 * BATCH_SIZE  # foreign documents examined before yielding a batch
_WORK_A_RUN = 25  # the cost of one sub-pipeline run, counted in documents
_TYPED_ARGUMENTS = Fields(
    {
        **dict.fromkeys(("from", "pipeline"), anything),
        **dict.fromkeys(("as", "localField", "foreignField"), STRING),
        "let": OBJECT,
    },
    required=["as"],
)


@stage("$lookup", subpipelines=pipeline_field)
class Lookup(JoinStage):
    copies_values = True
    join_type = Join

    def __init__(self, spec: Any, context: Context) -> None:
        require_object("$lookup", spec)
        if "from" not in spec and "pipeline" not in spec:
            raise failed_to_parse("must specify 'pipeline' when 'from' is empty")
        if context.profile.typed_lookup_arguments:
            spec = _TYPED_ARGUMENTS(spec, "$lookup")
            parse_field_path(spec["as"])
        # For a repeated option, the last wins.
        spec = {str(name): value for name, value in spec.items()}
        named = parse_from("$lookup", spec["from"], context) if "from" in spec else None
        specs = stage_list(spec.get("pipeline", []))
        if ignores_collection(specs, context):
            named = None
        self._namespace = named or documents_source("$lookup", specs, context)
        _check_arguments(spec)
        self._as = parse_field_path(spec["as"])
        self._fields = [
            parse_field_path(spec[name])
            for name in ("localField", "foreignField")
            if spec.get(name)
        ]
        self._let = Let(spec.get("let", {}), context)
        self._foreign = SubPipeline(
            self._namespace, specs, context, "in_lookup", self._let.variables
        )
        # The join's hash table is reused, unless it comes from a `$documents` that varies.
        self._regroups = (
            bool(self._fields) and named is None and varies(specs[0], self._foreign.context)
        )
        self._search: Search | None = None
        self._unwound = False
        self.reads, self.inner = self._foreign.reads, self._foreign.stages
        self.written, self.changed, self.alters = [self._as], self._as[:1], [self._as[:1]]
        self.plain_join = "pipeline" not in spec

    def needs(self) -> set[Path]:
        return {*(before_position(".".join(path)) for path in self._fields[:1]), *self._let.paths()}

    def settle(self, earlier: list[Stage], later: list[Stage]) -> None:
        self._unwound = bool(later) and later[0].unwinds == self._as

    def refresh(self) -> None:
        if self._search is not None:
            self._search.refresh()

    def run(self, batches: Batches) -> Batches:
        for batch in self._as_needed(batches):
            if self._regroups and batch:
                for document in batch:
                    self._let.bind(document)
                    yield from self._attach([document], self._new_search())
            elif batch:
                # mongod raises errors in the sub-pipeline's constants only at the first document.
                self._search = self._search or self._new_search()
                yield from self._attach(batch, self._search)
            else:
                yield batch

    def _new_search(self) -> Search:
        if self._fields:
            return search_by_fields(self._foreign, self._fields[0], self._fields[1], self.join_type)
        return search_by_variables(self._foreign, self._let)

    def _attach(self, batch: list[Document], search: Search) -> Batches:
        sought = search.sought(batch)
        self._check_values(sought)
        yield from search.load(sought)
        binds, has_own_stages = bool(self._let.variables), bool(search.own.stages)
        arrays: list[list[Document]] = []
        start = work = 0
        for document, found in zip(batch, search.candidates(sought)):
            work += len(found)
            if binds:
                self._let.bind(document)
            if has_own_stages:
                found = yield from self._collect(search.run_own(found))
                work += _WORK_A_RUN
            elif len(found) > _WORTH_MEASURING:
                self._check_size(estimated_bytes(found))
            arrays.append(found)
            if work >= _WORK_A_BATCH:
                yield self._with_arrays(batch[start:], arrays)
                start, arrays, work = start + len(arrays), [], 0
        yield self._with_arrays(batch[start:], arrays)

    def _check_values(self, sought: Sequence[Any]) -> None:
        """Refuse undefined as a `localField` value, as the filter that mongod builds does."""
        if self._fields and Undefined in map(type, chain.from_iterable(sought)):
            values = next(values for values in sought if Undefined in map(type, values))
            alone, among = "cannot compare to undefined", "Cannot insert undefined into InListData"
            raise bad_value(among if len(values) > 1 else alone)

    def _with_arrays(
        self, documents: list[Document], arrays: list[list[Document]]
    ) -> list[Document]:
        context = self._foreign.context
        if context.found.carries_metadata:
            arrays = [without_metadata(array, context) for array in arrays]
        return with_nested_fields(documents, self._as, arrays)

    def _collect(self, batches: Batches) -> Generator[list[Document], None, list[Document]]:
        found: list[Document] = []
        size = 0
        for number, batch in enumerate(batches):
            found += batch
            if len(found) > _WORTH_MEASURING:
                size += estimated_bytes(batch)
                self._check_size(size)
            if number > 1:
                yield []
        return found

    def _check_size(self, size: int) -> None:
        if size > MAX_RESULT_BYTES and not self._unwound:
            raise MongoError(
                4568,
                f"Total size of documents in {self._namespace.name} matching pipeline's $lookup "
                f"stage exceeds {MAX_RESULT_BYTES} bytes",
            )


def _check_arguments(spec: Document) -> None:
    if problem := _argument_problem(spec) or _combination_problem(spec):
        raise failed_to_parse(problem)


def _argument_problem(spec: Document) -> str | None:
    for name, value in spec.items():
        kind = type_name(value)
        if name == "let" and kind != "object":
            return f"$lookup argument 'let: {render(value)}' must be an object, is type {kind}"
        if name in ("let", "from", "pipeline"):
            continue
        if kind != "string":
            return (
                f"$lookup argument '{name}' must be a string, found {name}: {render(value)}: {kind}"
            )
        if name not in ("as", "localField", "foreignField"):
            return f"unknown argument to $lookup: {name}"
    return None


def _combination_problem(spec: Document) -> str | None:
    fields = bool(spec.get("localField")) + bool(spec.get("foreignField"))
    both = "'localField' and 'foreignField' to be specified"
    if not spec.get("as"):
        return "must specify 'as' field for a $lookup"
    if "pipeline" in spec:
        if fields == 1:
            return f"$lookup requires both or neither of {both}"
    elif fields < 2:
        return f"$lookup requires either 'pipeline' or both {both}"
    elif "let" in spec:
        return "$lookup with a 'let' argument must also specify 'pipeline'"
    return None
