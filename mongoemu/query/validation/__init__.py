"""A collection's validator: a filter that says why a document does not match it."""

from collections.abc import Callable

from mongoemu.query.context import UNOPTIMIZED, Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.validation.clauses import VALIDATOR_FEATURES, Explainer
from mongoemu_storage.errors import MongoError
from mongoemu_storage.values import Document


def compile_validator(spec: Document, context: Context) -> Callable[[Document], Document | None]:
    """The function gives None for a valid document, and otherwise `errInfo.details`."""
    context.features.add(UNOPTIMIZED)
    matches = compile_filter(spec, context, VALIDATOR_FEATURES).matches
    if "javascript" in context.features:
        raise MongoError(4660800, "$function cannot be used inside a validator.")

    def validate(document: Document) -> Document | None:
        try:
            if matches(document):
                return None
        except MongoError:
            pass  # an `$expr` that fails makes the document invalid; the details have its error
        return Explainer(document, context).details(spec)

    return validate
