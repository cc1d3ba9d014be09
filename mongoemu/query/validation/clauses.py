"""Why a document fails a validator, clause by clause as the validator was written.

A clause is explained when it fails, or, under a negation (`inverted`), when it matches.
"""

from bson import Regex

from mongoemu.query.context import Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.filters import compile_filter
from mongoemu.query.filters.parser import TOP_LEVEL_OPERATORS, is_operator_object
from mongoemu.query.schemas import Schema
from mongoemu.query.schemas.rules import ANNOTATIONS
from mongoemu.query.validation.reasons import explain_path_operator
from mongoemu_storage.values.errors import MongoError, code_name
from mongoemu_storage.values.types import MISSING, Document

VALIDATOR_OPERATORS = frozenset({"$expr", "$jsonSchema"})
_UNEXPLAINED = frozenset({"$alwaysTrue", "$alwaysFalse"})  # mongod gives no details for these


def _clauses(spec: Document) -> list[Document]:
    """Split a filter into filters of one operator each."""
    clauses = []
    for name, value in spec.items():
        if name not in TOP_LEVEL_OPERATORS and is_operator_object(value):
            clauses += [
                {name: value if operator == "$regex" else {operator: operand}}
                for operator, operand in value.items()
                if operator != "$options"
            ]
        elif name != "$comment":
            clauses.append({name: value})
    return clauses


def _runnable(clause: Document) -> Document:
    """The clause to run. `$regex` is shown with its siblings, but runs only with `$options`."""
    [(name, value)] = clause.items()
    if name not in TOP_LEVEL_OPERATORS and is_operator_object(value) and "$regex" in value:
        return {name: {key: value[key] for key in ("$regex", "$options") if key in value}}
    return clause


def _error_fields(error: MongoError) -> Document:
    return {"code": error.code, "codeName": code_name(error.code), "errmsg": error.message}


class Explainer:
    def __init__(self, document: Document, context: Context) -> None:
        self.document = document
        self.context = context

    def details(self, spec: Document) -> Document:
        try:
            return self._filter(spec, inverted=False)
        except MongoError as error:
            return _error_fields(error)

    def _matches(self, spec: Document) -> bool:
        return compile_filter(spec, self.context, VALIDATOR_OPERATORS).matches(self.document)

    def _is_at_fault(self, spec: Document, inverted: bool) -> bool:
        if not _UNEXPLAINED.isdisjoint(spec):
            return True
        try:
            return self._matches(spec) == inverted
        except MongoError:
            return True

    def _filter(self, spec: Document, inverted: bool) -> Document:
        clauses = _clauses(spec)
        if len(clauses) == 1:
            return self._clause(clauses[0], inverted)
        faults = [
            _fault(index, self._clause(clause, inverted))
            for index, clause in enumerate(clauses)
            if self._is_at_fault(_runnable(clause), inverted)
        ]
        return _list_faults("$and", faults, inverted)

    def _logical(self, name: str, specs: list[Document], inverted: bool) -> Document:
        inverted ^= name == "$nor"
        faults = [
            _fault(index, self._filter(spec, inverted))
            for index, spec in enumerate(specs)
            if self._is_at_fault(spec, inverted)
        ]
        return _list_faults(name, faults, inverted)

    def _clause(self, clause: Document, inverted: bool) -> Document:
        [(name, value)] = clause.items()
        if name in ("$and", "$or", "$nor"):
            return self._logical(name, value, inverted)
        if name == "$jsonSchema":
            return self._schema(clause, inverted)
        if name in ("$expr", "$sampleRate"):
            return self._expression(clause, inverted)
        if name in TOP_LEVEL_OPERATORS:
            raise MongoError(
                4994600,
                "Cannot generate validation error details: "
                f"no annotation found for expression {{ {name}: 1 }}",
            )
        if not is_operator_object(value):
            operator, operand = "$regex" if type(value) is Regex else "$eq", value
        else:
            operator = "$regex" if "$regex" in value else next(iter(value))
            operand = value[operator]
        if operator == "$not":
            return {"operatorName": "$not", "details": self._filter({name: operand}, not inverted)}
        reason = explain_path_operator(self.document, name, operator, operand, inverted)
        return {"operatorName": operator, "specifiedAs": clause, **reason}

    def _expression(self, clause: Document, inverted: bool) -> Document:
        heading = {"operatorName": next(iter(clause)), "specifiedAs": clause}
        result = inverted
        try:
            if "$expr" in clause:
                result = compile_expression(clause["$expr"], self.context).evaluate(self.document)
        except MongoError as error:
            reason = "failed to evaluate aggregation expression"
            return heading | {"reason": reason, "details": _error_fields(error)}
        reason = "expression did match" if inverted else "expression did not match"
        shown = {} if result is MISSING else {"expressionResult": result}
        return heading | {"reason": reason} | shown

    def _schema(self, clause: Document, inverted: bool) -> Document:
        schema = Schema(clause["$jsonSchema"], is_root=True)
        if schema.is_impossible:
            return schema.violations(self.document)[0]
        heading = {"operatorName": "$jsonSchema", **schema.annotations}
        if inverted:
            return heading | {"reason": "schema matched"}
        return heading | {"schemaRulesNotSatisfied": schema.violations(self.document)}


def _fault(index: int, details: Document) -> Document:
    """The entry for a failed clause, with a `$jsonSchema`'s title and description in it."""
    take = details.get if "schemaRulesNotSatisfied" in details else details.pop
    annotations = {name: take(name) for name in ANNOTATIONS if name in details}
    return {"index": index, **annotations, "details": details}


def _list_faults(name: str, faults: list[Document], inverted: bool) -> Document:
    return {"operatorName": name, "clausesSatisfied" if inverted else "clausesNotSatisfied": faults}
