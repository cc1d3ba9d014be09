"""$rankFusion and $scoreFusion: the documents of several pipelines, by a combined score.

As in mongod, the first pipeline by name takes the stage's input. The others read the collection.
"""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any, NamedTuple

from mongoemu.query.accumulators import ACCUMULATORS
from mongoemu.query.accumulators.keys import equality_keys
from mongoemu.query.context import METADATA, Context, Variable
from mongoemu.query.expressions import compile_expression
from mongoemu.query.expressions.arithmetic.powers import sigmoid
from mongoemu.query.expressions.parser import check_variable_name
from mongoemu.query.fields import BOOL, OBJECT, Fields, anything, one_of
from mongoemu.query.metadata import meta_value
from mongoemu.query.pipeline import compile_stages, stage_types
from mongoemu.query.pipeline.parsing import compile_stage
from mongoemu.query.pipeline.registry import stage
from mongoemu.query.pipeline.selection import Sort
from mongoemu.query.pipeline.stage import Alias, Batches, Stage, expanded, in_batches
from mongoemu.query.planner.searches import is_series
from mongoemu.query.stages.hybrid import inputs
from mongoemu.query.stages.hybrid.score import (
    NORMALIZATION,
    as_scores,
    expression_text,
    min_max_scaled,
)
from mongoemu.query.stages.joins.subpipelines import SubPipeline, inner_pipeline
from mongoemu_storage.values.columns import field_of, missing_as_null
from mongoemu_storage.values.errors import MongoError, failed_to_parse, unsupported
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import MISSING, Document

_RANK_CONSTANT = 60
_BEST_FIRST = {"score": {"$meta": "score"}, "_id": 1}
_RANK_DESCRIPTION = (
    "value output by reciprocal rank fusion algorithm, computed as sum of (weight * (1 / (60 + "
    "rank))) across input pipelines from which this document is output, from:"
)
_SCORE_DESCRIPTION = (
    "the value calculated by combining the scores (either normalized or raw) across input "
    "pipelines from which this document is output from:"
)


class _Input(NamedTuple):
    name: str
    weight: float
    stages: list[Stage]
    scores: frozenset[str]  # the `$meta` fields that its documents have


class _Hit(NamedTuple):
    """A document in the results of one input."""

    document: Document
    basis: Any  # its rank, or its score before normalization and weight
    score: Any


class _Fusion(Stage):
    """Fuses the inputs' results, after the first input's stages and before a sort by score."""

    fields: Fields
    check_input: Callable[[list[Document]], None]

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        if type(spec) is not dict:
            message = f"{name} must take a nested object but found: {name}: {render(spec)}"
            raise failed_to_parse(message)
        self.name, self.spec, self._collator = name, spec, context.collator
        self._options = self.fields(spec, name)
        if is_series(context):
            message = "$rankFusion and $scoreFusion are unsupported on timeseries collections"
            raise MongoError(10557301, message)
        pipelines = self._options["input"]["pipelines"]
        for label, specs in pipelines.items():
            kinds = stage_types(specs, context.profile.version)
            self.check_input(specs)
            if kinds[0].source and context.view_stages:
                raise unsupported(f"{kinds[0].name} in {name} on a view that has stages")
            inputs.check_name(name, label)
        labels = sorted(pipelines)
        given = self._options.get("combination", {}).get("weights", {})
        weights = inputs.checked_weights(name, given, labels)
        self._has_details = self._options.get("scoreDetails", False)
        context.found.carries_metadata = True
        context.found.meta_fields |= {"score"}
        self._inputs: list[_Input] = []
        self._others = []
        for label in labels:
            if self._inputs:
                specs = [*context.view_stages, *pipelines[label]]
                other = SubPipeline(context.namespace, specs, context, "in_union")
                stages, scope = other.stages, other.context
                self._others.append(inner_pipeline(stages, scope))
                self.reads = other.reads
            else:
                stages, scope = compile_stages(pipelines[label], context), context
            self._inputs.append(_Input(label, weights[label], expanded(stages), scope.scores))
        context.scores = frozenset({"score", "scoreDetails"} if self._has_details else {"score"})

    def parts(self, context: Context) -> Stage:
        best_first = compile_stage("$sort", _BEST_FIRST, context)
        return Alias(*self._inputs[0].stages, self, best_first)

    def run(self, batches: Batches) -> Batches:
        documents: dict[Any, Document] = {}
        hits: list[dict[Any, _Hit]] = []
        for source, results in zip(self._inputs, (batches, *(o.read() for o in self._others))):
            found = yield from _gathered(results)
            keys = equality_keys(missing_as_null(field_of(found, "_id")), self._collator)
            own: dict[Any, _Hit] = {}
            for key, hit in zip(keys, map(_Hit, found, *self._scored(source, found))):
                if (best := own.setdefault(key, hit)).score < hit.score:  # a view may repeat an _id
                    own[key] = best._replace(score=hit.score)
                documents.setdefault(key, hit.document)
            hits.append(own)
        for keys in in_batches(list(documents)):
            rows = [list(map(own.get, keys)) for own in hits]
            yield self._fused(list(map(documents.__getitem__, keys)), rows)

    def _fused(self, documents: list[Document], hits: list[list[_Hit | None]]) -> list[Document]:
        columns = [[_at_least_zero(hit.score) if hit else 0 for hit in own] for own in hits]
        results = list(map(dict.copy, documents))
        for result, score in zip(results, self._combined(results, columns)):
            result.setdefault("_id", None)
            result[METADATA] = {"score": score}
        for result, *row in zip(results, *hits) if self._has_details else ():
            metadata = result[METADATA]
            details = list(map(self._details, self._inputs, row))
            metadata["scoreDetails"] = {
                "value": metadata["score"],
                **self._description(),
                "details": details,
            }
        return results

    def _scored(self, source: _Input, documents: list[Document]) -> tuple[list[Any], list[Any]]:
        """The columns of `_Hit.basis` and `_Hit.score`."""
        raise NotImplementedError

    def _combined(self, documents: list[Document], columns: list[list[Any]]) -> list[float]:
        raise NotImplementedError

    def _description(self) -> Document:
        raise NotImplementedError

    def _details(self, source: _Input, hit: _Hit | None) -> Document:
        raise NotImplementedError


def _gathered(batches: Batches) -> Generator[list[Document], None, list[Document]]:
    documents = []
    for batch in batches:
        documents += batch
        yield []
    return documents


def _at_least_zero(score: Any) -> Any:
    return score if score > 0 else 0


class _RankFusion(_Fusion):
    check_input = staticmethod(inputs.check_ranked)
    fields = Fields(
        {
            "input": Fields({"pipelines": inputs.named_pipelines}, required=("pipelines",)),
            "combination": Fields({"weights": OBJECT}, required=("weights",)),
            "scoreDetails": BOOL,
        },
        required=("input",),
    )

    def _scored(self, source: _Input, documents: list[Document]) -> tuple[list[Any], list[Any]]:
        """Reciprocal rank scores. Documents that tie in the input's sort share a rank."""
        if sorts := [each for each in source.stages if isinstance(each, Sort)]:
            columns = sorts[-1].order.columns(documents)
        else:
            name = "geoNearDistance" if source.stages[0].chooses_input else "score"
            columns = [[meta_value(name, document) for document in documents]]
        ranks, rank, previous = [], 0, None
        for place, key in enumerate(zip(*(equality_keys(c, self._collator) for c in columns)), 1):
            if key != previous:
                rank, previous = place, key
            ranks.append(rank)
        return ranks, [1 / (rank + _RANK_CONSTANT) * source.weight for rank in ranks]

    def _combined(self, documents: list[Document], columns: list[list[Any]]) -> list[float]:
        totals = [0.0] * len(documents)
        for column in columns:
            totals = list(map(float.__add__, totals, column))
        return totals

    def _description(self) -> Document:
        return {"description": _RANK_DESCRIPTION}

    def _details(self, source: _Input, hit: _Hit | None) -> Document:
        if hit is None:
            return {"inputPipelineName": source.name, "rank": "NA"}
        own = {"inputPipelineName": source.name, "rank": hit.basis, "weight": source.weight}
        if "scoreDetails" in source.scores:
            return {**own, **meta_value("scoreDetails", hit.document)}
        if (score := meta_value("score", hit.document)) is not MISSING:
            own["value"] = score
        return own | {"details": []}


class _ScoreFusion(_Fusion):
    check_input = staticmethod(inputs.check_scored)
    fields = Fields(
        {
            "input": Fields(
                {"pipelines": inputs.named_pipelines, "normalization": NORMALIZATION},
                required=("normalization", "pipelines"),
            ),
            "combination": Fields(
                {"weights": OBJECT, "method": one_of("avg", "expression"), "expression": anything}
            ),
            "scoreDetails": BOOL,
        },
        required=("input",),
    )

    def __init__(self, name: str, spec: Any, context: Context) -> None:
        super().__init__(name, spec, context)
        self._normalization = self._options["input"]["normalization"]
        combination = self._options.get("combination", {})
        if (combination.get("method") == "expression") != ("expression" in combination):
            raise MongoError(
                10017300,
                "combination.expression must be specified if and only if combination.method is "
                '"expression"',
            )
        self._variables = {source.name: Variable() for source in self._inputs}
        average = ACCUMULATORS["$avg"]("$avg", None, context)
        self._mean = average.shortcut({int, float}) or average.reduce
        self._expression, self._method = None, {"method": "average"}
        if "expression" in combination:
            if "weights" in combination:
                message = "both combination.expression and combination.weights cannot be specified"
                raise MongoError(10017301, message)
            for label in self._variables:
                check_variable_name(label)
            written = combination["expression"]
            self._expression = compile_expression(written, context.scope(self._variables))
            self._method = {"method": "custom expression", "expression": expression_text(written)}

    def _scored(self, source: _Input, documents: list[Document]) -> tuple[list[Any], list[Any]]:
        """Raw and final scores. mongod weights before `minMaxScaler`, which undoes that."""
        raw = as_scores([meta_value("score", document) for document in documents])
        normalized = map(sigmoid, raw) if self._normalization == "sigmoid" else raw
        scores = [score * source.weight for score in normalized]
        return raw, min_max_scaled(scores) if self._normalization == "minMaxScaler" else scores

    def _combined(self, documents: list[Document], columns: list[list[Any]]) -> list[float]:
        if self._expression is None:
            return [self._mean(list(row)) for row in zip(*columns)]
        values = []
        for document, *scores in zip(documents, *columns):
            for variable, score in zip(self._variables.values(), scores):
                variable.value = score
            values.append(self._expression.evaluate(document))
        return as_scores(values)

    def _description(self) -> Document:
        return {
            "description": _SCORE_DESCRIPTION,
            "normalization": self._normalization,
            "combination": self._method,
        }

    def _details(self, source: _Input, hit: _Hit | None) -> Document:
        own = {
            "inputPipelineName": source.name,
            "inputPipelineRawScore": _at_least_zero(hit.basis) if hit else 0,
            "weight": source.weight,
            "value": _at_least_zero(hit.score) if hit else 0,
        }
        if hit is not None:
            has_details = "scoreDetails" in source.scores
            own["details"] = meta_value("scoreDetails", hit.document) if has_details else []
        return own


def _compile(kind: type[_Fusion], name: str, spec: Any, context: Context) -> Stage:
    return kind(name, spec, context).parts(context)


for _name, _kind in (("$rankFusion", _RankFusion), ("$scoreFusion", _ScoreFusion)):
    stage(_name, since="8.3", stable=False, fuses=True, subpipelines=inputs.pipelines_in)(
        partial(_compile, _kind, _name)
    )
