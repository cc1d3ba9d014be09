"""$score: gives each document the `score` that `$meta` reads."""

import re
from typing import Any

from mongoemu.query.context import METADATA, Context
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.arithmetic.powers import sigmoid
from mongoemu.query.fields import BOOL, NUMBER, Fields, anything, one_of
from mongoemu.query.numbers import as_double, is_nan
from mongoemu.query.paths import Path
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.stage import Batches, Stage, in_batches, transformed
from mongoemu.query.stages.series.partitioning import stage_options
from mongoemu_storage.values.columns import kinds_of
from mongoemu_storage.values.errors import bad_value, type_mismatch
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import NUMBER_TYPES, Document, type_name

NORMALIZATION = one_of("none", "sigmoid", "minMaxScaler")
_DESCRIPTION = (
    "the score calculated from multiplying a weight in the range [0,1] "
    "with either a normalized or nonnormalized value:"
)


def _weight(value: Any, path: str) -> float:
    weight = 0.0 if is_nan(NUMBER(value, path)) else as_double(value)
    if not 0 <= weight <= 1:
        bound = ">= 0" if weight < 0 else "<= 1"
        raise bad_value(f"BSON field 'weight' value must be {bound}, actual value '{weight:g}'")
    return weight


_FIELDS = Fields(
    {"score": anything, "normalization": NORMALIZATION, "weight": _weight, "scoreDetails": BOOL},
    required=("score",),
)


def as_scores(values: list[Any]) -> list[float]:
    if kinds_of(values) == {float}:
        return values
    for value in values:
        if type(value) not in NUMBER_TYPES:
            message = f"Meta field 'score' requires numeric type, found {type_name(value)}"
            raise type_mismatch(message)
    return list(map(as_double, values))


def min_max_scaled(scores: list[float]) -> list[Any]:
    """Scale scores to run from 0 for the lowest to 1 for the highest. NaN counts as the lowest."""
    numbers = [score for score in scores if score == score]
    if not numbers or (len(numbers) == len(scores) and min(numbers) == max(numbers)):
        return [0] * len(scores)
    lowest = min(numbers) if len(numbers) == len(scores) else float("nan")
    spread = max(numbers) - lowest
    return [(score - lowest) / spread for score in scores]


def expression_text(spec: Any) -> str:
    """An expression as `scoreDetails` shows it."""
    return re.sub(r"\b(nan|inf)\.0\b", r"\1", render({"string": spec})).replace('"', "'")


@stage(
    "$score",
    since="8.3",
    shown_as="$setMetadata",
    selects=True,
    sets_score=True,
    stable=False,
    in_update=True,
    in_change_stream=True,
)
class Score(Stage):
    def __init__(self, spec: Any, context: Context) -> None:
        options = stage_options("$score", spec, _FIELDS)
        self._expression = compile_expression(options["score"], context)
        self._normalization = options.get("normalization", "none")
        self._weight = options.get("weight", 1.0)
        self._text = expression_text(options["score"]) if options.get("scoreDetails") else None
        self.one_to_one = self._normalization != "minMaxScaler"
        context.found.carries_metadata = True
        context.scores |= {"score", "scoreDetails"} if self._text else {"score"}

    def needs(self) -> set[Path]:
        return set(self._expression.paths())

    def run(self, batches: Batches) -> Batches:
        return transformed(self._each, batches) if self.one_to_one else self._scaled(batches)

    def _each(self, documents: list[Document]) -> list[Document]:
        raw = as_scores(self._expression.column(documents))
        normalized = list(map(sigmoid, raw)) if self._normalization == "sigmoid" else raw
        return self._annotated(documents, raw, normalized)

    def _scaled(self, batches: Batches) -> Batches:
        documents, raw = [], []
        for batch in batches:
            documents += batch
            raw += as_scores(self._expression.column(batch))
            yield []
        yield from in_batches(self._annotated(documents, raw, min_max_scaled(raw)))

    def _annotated(
        self, documents: list[Document], raw: list[float], normalized: list[float]
    ) -> list[Document]:
        results = list(map(dict.copy, documents))
        for result, raw_score, score in zip(results, raw, normalized):
            metadata = {"score": score * self._weight}
            if self._text:
                metadata["scoreDetails"] = self._details(metadata["score"], raw_score)
            result[METADATA] = result[METADATA] | metadata if METADATA in result else metadata
        return results

    def _details(self, score: float, raw_score: float) -> Any:
        return {
            "value": score,
            "description": _DESCRIPTION,
            "rawScore": raw_score,
            "normalization": self._normalization,
            "weight": self._weight,
            "expression": self._text,
            "details": [],
        }
