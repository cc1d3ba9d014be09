"""Projections: find's, and the stages `$project`, `$set` and `$unset`, as transforms of a batch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mongoemu.query.context import METADATA, Context
from mongoemu.query.metadata import require_metadata, without_metadata
from mongoemu.query.projections.added_fields import AddFieldsParser
from mongoemu.query.projections.parser import FindParser, Parser
from mongoemu.query.projections.transforms import Transform, add_fields, exclusion, inclusion
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

if TYPE_CHECKING:
    from mongoemu.query.filters import Filter

__all__ = [
    "Transform",
    "compile_add_fields",
    "compile_projection",
    "find_transform",
    "parse_add_fields",
    "parse_project",
    "parse_projection",
    "transform_of",
]


def compile_projection(spec: Document, context: Context, filter: Filter | None) -> Transform:
    """The projection of find and findAndModify. `filter` is what a positional `$` refers to."""
    return find_transform(parse_projection(spec, context, filter))


def parse_projection(spec: Document, context: Context, filter: Filter | None) -> FindParser:
    parser = FindParser(context, filter)
    parser.parse(spec)
    if parser.failure is not None:
        raise parser.failure
    require_metadata(context)
    return parser


def find_transform(parser: FindParser) -> Transform:
    transform, context, filter = transform_of(parser), parser.context, parser.filter
    if not parser.array_cuts and not context.found.meta_fields:
        return transform

    def project(documents: list[Document]) -> list[Document]:
        if filter is not None and filter.metadata is not None:
            documents = filter.metadata.attach(documents)
        results = transform(documents)
        for cut in parser.array_cuts:
            results = list(map(cut, results, documents))
        return without_metadata(results, context)

    return project


def parse_project(spec: Document, context: Context, stage_name: str = "$project") -> Parser:
    if not spec:
        error = MongoError(51272, "projection specification must have at least one field")
        raise error.within(f"Invalid {stage_name}")
    return _parse_stage(Parser(context), spec, stage_name)


def parse_add_fields(spec: Document, context: Context, stage_name: str) -> Parser:
    return _parse_stage(AddFieldsParser(context), spec, stage_name)


def compile_add_fields(spec: Document, context: Context, stage_name: str) -> Transform:
    return transform_of(parse_add_fields(spec, context, stage_name))


def _parse_stage(parser: Parser, spec: Document, stage_name: str) -> Parser:
    try:
        parser.parse(spec)
    except MongoError as error:
        raise error.within(f"Invalid {stage_name}") from None
    if parser.failure is not None and parser.context.optimizes:
        raise parser.failure.within("Failed to optimize pipeline")
    require_metadata(parser.context)
    return parser


def transform_of(parser: Parser) -> Transform:
    if parser.includes is None:
        return add_fields(parser.tree)
    if not parser.includes:
        return exclusion(parser.tree)
    include = inclusion(parser.tree)
    found = parser.context.found

    def include_with_metadata(documents: list[Document]) -> list[Document]:
        results = include(documents)
        if found.carries_metadata:
            for result, document in zip(results, documents):
                if METADATA in document:
                    result[METADATA] = document[METADATA]
        return results

    return include_with_metadata
