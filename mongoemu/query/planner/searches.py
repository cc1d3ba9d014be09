"""Where `$text` and `$near`, which only an index can answer, may stand in a query."""

from collections.abc import Iterator, Sequence
from typing import Any

from mongoemu.query.context import Context
from mongoemu.query.filters import RESTRICTED_OPERATORS, Filter, compile_filter
from mongoemu.query.filters.nodes import Matcher
from mongoemu.query.indexes.definitions import definition_of
from mongoemu.query.planner.bounds.predicates import conditions_of
from mongoemu_storage.indexes import Index
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value

SEARCHES = frozenset({"$text", "$near"})

_NO_TEXT_INDEX = "text index required for $text query"


def searches_in(node: Matcher) -> Iterator[Matcher]:
    if node.operator in SEARCHES:
        yield node
    for child in node.children:
        yield from searches_in(child)


def checked_search(
    filter: Filter,
    context: Context,
    *,
    counts: bool,
    hinted: bool,
    natural: bool,
    natural_sort: bool,
) -> Matcher | None:
    """The filter's `$text` or `$near`, if it has one. The flags are those of its `Query`."""
    root = filter.root
    found = list(searches_in(root))
    texts = [node for node in found if node.operator == "$text"]
    nears = [node for node in found if node.operator == "$near"]
    if texts or "$text" in filter.spec:  # even if the filter can never match
        _require_text_index(context, counts)
    if nears and not context.found.geo_near_stage and is_series(context):
        # mongod makes the filter into a `$match`, where `$near` may not stand.
        compile_filter(filter.spec, context, RESTRICTED_OPERATORS - {"$near"})
    for broken, message in (
        (len(texts) > 1, "Too many text expressions"),
        (texts and _is_negated(texts[0], root), "text expression not allowed in nor"),
        (len(nears) > 1, "Too many geoNear expressions"),
        (nears and nears[0] not in conditions_of(root), "geo $near must be top-level expr"),
        (nears and natural_sort, "geoNear expression not allowed with $natural sort order"),
        (nears and natural, "geoNear expression not allowed with $natural hint"),
        (texts and nears, "text and geoNear not allowed in same query"),
        (texts and natural_sort, "text expression not allowed with $natural sort order"),
        (texts and (hinted or natural), "text and hint not allowed in same query"),
    ):
        if broken:
            raise bad_value(message)
    return found[0] if found else None


def _is_negated(search: Matcher, node: Matcher) -> bool:
    if node.operator in ("$nor", "$not"):
        return search in searches_in(node)
    return any(_is_negated(search, child) for child in node.children)


def refuse_tailing(search: Matcher) -> MongoError:
    if search.operator == "$text":
        return bad_value("text and tailable cursor not allowed in same query")
    return bad_value("Tailable cursors and geo $near cannot be used together")


def _text_index(indexes: Sequence[Index]) -> Any:
    for definition in map(definition_of, indexes):
        if definition.kind == "text":
            return definition
    raise MongoError(codes.IndexNotFound, _NO_TEXT_INDEX)


def _require_text_index(context: Context, counts: bool) -> None:
    namespace = context.namespace
    table = context.environment.table(namespace)
    if table is not None and not is_series(context):
        _text_index(table.indexes)
    elif table is not None or not counts:
        raise MongoError(
            codes.IndexNotFound, f"{_NO_TEXT_INDEX} (no such collection '{namespace}')"
        )


def is_series(context: Context) -> bool:
    table = context.environment.table(context.namespace)
    return table is not None and table.collection.source.time_series is not None


def refuse_text_on_series(context: Context) -> None:
    """Refuse `$text` on a time series, where mongod's first stage unpacks the buckets."""
    if "$text" in context.found.filter_operators and is_series(context):
        raise MongoError(17313, "$match with $text is only allowed as the first pipeline stage")


def bind_text(search: Any, indexes: Sequence[Index]) -> None:
    search.bind(_text_index(indexes).text)


def why_unplanned(search: Matcher, indexes: Sequence[Index], has_prefix: bool) -> str:
    """mongod's reason for having no plan. `has_prefix`: a text index fits `$text`'s branch."""
    if search.operator == "$near":
        return "unable to find index for $geoNear query"
    if not any(definition_of(index).kind == "text" for index in indexes):
        return "need exactly one text index for $text query"
    if has_prefix:
        return (
            "Failed to produce a solution for TEXT under OR - other non-TEXT clauses under OR "
            "have to be indexed as well."
        )
    return (
        "failed to use text index to satisfy $text query (if text index is compound, are equality "
        "predicates given for all prefix fields?)"
    )


def branch_of(search: Matcher, node: Matcher) -> Sequence[Matcher]:
    """The search and the conditions that are ANDed with it, at any level of the filter."""
    if node is search:
        return [search]
    inner = next(child for child in node.children if search in searches_in(child))
    others = [child for child in node.children if child is not inner and node.operator == "$and"]
    return [*branch_of(search, inner), *others]
