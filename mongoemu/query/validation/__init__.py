"""A collection's validator: a filter that says why a document does not match it."""

from collections.abc import Sequence
from contextlib import suppress

from mongoemu.query.context import Context
from mongoemu.query.filters import compile_filter
from mongoemu.query.validation.clauses import VALIDATOR_OPERATORS, Explainer
from mongoemu.query.validation.failures import validation_failure
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document


class Validator:
    __slots__ = ("_context", "_filter", "found")

    def __init__(self, spec: Document, context: Context) -> None:
        context.optimizes = False
        self._context = context
        self.found = context.found
        self._filter = compile_filter(spec, context, VALIDATOR_OPERATORS)
        if context.found.javascript:
            raise MongoError(4660800, "$function cannot be used inside a validator.")

    def accepts(self, document: Document) -> bool:
        try:
            return self._filter.matches(document)
        except MongoError:
            return False  # an `$expr` that fails makes it invalid; the details have the error

    def check(self, documents: Sequence[Document]) -> None:
        """Raise the error of the first invalid document."""
        if len(documents) > 1:
            with suppress(MongoError):
                if all(self._filter.mask(list(documents))):
                    return
        for document in documents:
            if not self.accepts(document):
                details = Explainer(document, self._context).details(self._filter.spec)
                raise validation_failure(document, details)
