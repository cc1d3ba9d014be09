"""The stages of Atlas Search and Vector Search, with the checks that mongod itself makes."""

from functools import partial
from typing import Any

from mongoemu.execution.reports.source import operation_of
from mongoemu.node.operation import Operation
from mongoemu.node.search.holds import listing
from mongoemu.query.context import Context, Variable
from mongoemu.query.fields import STRING, Fields
from mongoemu.query.filters import compile_filter
from mongoemu.query.numbers import as_double
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, failed_to_parse, invalid_options
from mongoemu_storage.values.types import NUMBER_TYPES, Document, type_name

_CONNECT = (
    "requires additional configuration. "
    "Please connect to Atlas or an AtlasCLI local deployment to enable."
)
_SEE = "For more information on how to connect, see https://dochub.mongodb.org/core/atlas-cli-deploy-local-reqs."
_NO_SEARCH = f"Using $search and $vectorSearch aggregation stages {_CONNECT}{_SEE}"
NO_SEARCH_INDEXES = (
    "Using Atlas Search Database Commands and the $listSearchIndexes aggregation stage "
    f"{_CONNECT} {_SEE}"
)
_LISTED = Fields({"id": STRING, "name": STRING})

_search_stage = partial(stage, source=True, stable=False, in_transaction=False)


def _stage(name: str, spec: Any, context: Context) -> Stage:
    """Compile a search stage. `--strict` refuses it, as a mongod without mongot does."""
    is_listing = name == "$listSearchIndexes"
    if context.environment.strict:
        raise MongoError(codes.SearchNotEnabled, NO_SEARCH_INDEXES if is_listing else _NO_SEARCH)
    if type(spec) is not dict:
        what = f"The {name} stage specification" if is_listing else f"{name} value"
        raise failed_to_parse(f"{what} must be an object. Found: {type_name(spec)}")
    meta = Variable()
    if name == "$search":
        context.search_meta = meta
    context.found.searches = True
    context.found.carries_metadata |= name in ("$search", "$vectorSearch")
    return Stage(lambda _: _run(context, name, spec, meta))


def _run(context: Context, stage: str, spec: Document, meta: Variable) -> Batches:
    """Run a search stage. As in mongod, on a missing collection it checks nothing."""
    operation = operation_of(context)
    if (collection := operation.collection(context.namespace)) is None:
        if stage != "$listSearchIndexes":
            _note_hint(operation, f"there is no collection {context.namespace}")
    elif collection.is_view_in_mongod:
        raise MongoError(40602, f"{stage} is only valid as the first stage in a pipeline")
    elif stage == "$listSearchIndexes":
        yield listing(operation.node, collection, spec)
    else:
        from mongoemu.execution.search.searches import Searcher  # it loads numpy and ICU

        searcher = Searcher(operation, collection, partial(_note_hint, operation))
        yield from searcher.run(stage, spec, context.found.meta_fields, meta)


def _note_hint(operation: Operation, hint: str) -> None:
    """Record why hits may be missing, which Atlas does not say, for a failing test's report."""
    if (trace := (operation.get_more or operation).trace) is not None:
        trace.hints[hint] = None


@_search_stage("$search", feeds_join=True, selects=True)
@_search_stage("$searchBeta", shown_as="$search", feeds_join=True)
def _search(spec: Any, context: Context) -> Stage:
    stage = _stage("$search", spec, context)
    for name in ("returnStoredSource", "scoreDetails"):
        if type(value := spec.get(name, False)) is not bool:
            raise MongoError(13111, f"wrong type for field ({name}) {type_name(value)} != bool")
    context.scores = frozenset({"score", "searchScore", "searchRootDocumentId"})
    context.scores |= {"scoreDetails"} if spec.get("scoreDetails") else set()
    return stage


@_search_stage("$searchMeta")
def _search_meta(spec: Any, context: Context) -> Stage:
    return _stage("$searchMeta", spec, context)


@_search_stage("$vectorSearch", selects=True, in_lookup=False)
def _vector_search(spec: Any, context: Context) -> Stage:
    stage = _stage("$vectorSearch", spec, context)
    if type(limit := spec.get("limit", 1)) not in NUMBER_TYPES:
        raise MongoError(8575100, "Expected limit field to be a number in $vectorSearch")
    if not as_double(limit) >= 1:
        raise MongoError(7912700, "Expected limit to be positive")
    if type(condition := spec.get("filter", {})) not in (dict, list):
        raise MongoError(10065, "invalid parameter: expected an object (filter)")
    if type(condition) is dict:
        compile_filter(condition, context, frozenset({"$expr", "$jsonSchema"}))
    context.scores = frozenset({"score", "vectorSearchScore"})
    return stage


@_search_stage("$listSearchIndexes")
def _list_search_indexes(spec: Any, context: Context) -> Stage:
    stage = _stage("$listSearchIndexes", spec, context)
    if len(_LISTED(spec, "$listSearchIndexes")) > 1:
        raise invalid_options("Cannot set both 'name' and 'id' for $listSearchIndexes.")
    return stage
