"""The input pipelines of `$rankFusion` and `$scoreFusion`, and their weights."""

from typing import Any

from mongoemu.query.fields import OBJECT
from mongoemu.query.numbers import as_double
from mongoemu.query.pipeline import stage_list
from mongoemu.query.pipeline.registry import STAGES
from mongoemu.query.stages.joins.subpipelines import check_pipeline_name
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import NUMBER_TYPES, Document, type_name

_MUST_RANK = (
    "All subpipelines to the $rankFusion stage must begin with one of $search, $vectorSearch, "
    "$geoNear, or have a custom $sort in the pipeline."
)
_MUST_SCORE = (
    "All subpipelines to the $scoreFusion stage must begin with one of $search, $vectorSearch, "
    "or have a custom $score in the pipeline."
)
_NESTED = "input pipeline has a nested hybrid search stage ($rankFusion/$scoreFusion)."


def pipelines_in(spec: Document) -> list[Any]:
    given = spec.get("input")
    pipelines = given.get("pipelines") if type(given) is dict else None
    return list(pipelines.values()) if type(pipelines) is dict else []


def named_pipelines(value: Any, path: str) -> Document:
    if not OBJECT(value, path):
        raise bad_value("A hybrid scoring stage should be run with at least one pipeline.")
    try:
        return {name: stage_list(specs) for name, specs in value.items()}
    except MongoError as error:
        raise error.within("Error parsing $rankFusion/$scoreFusion.input.pipelines") from None


def check_name(stage_name: str, name: str) -> None:
    check_pipeline_name(stage_name, name)
    if type(name) is not str:
        message = f"{stage_name} pipeline names must be unique, but found duplicate name '{name}'."
        raise MongoError(9921000 if stage_name == "$rankFusion" else 9402203, message)


def _names(specs: list[Document]) -> list[str]:
    return [name for spec in specs for name in spec]


def check_ranked(specs: list[Document]) -> None:
    names = _names(specs)
    if not names:
        raise MongoError(9834300, f"$rankFusion input pipeline cannot be empty. {_MUST_RANK}")
    if any(STAGES[name].fuses for name in names):
        raise MongoError(10473002, f"$rankFusion {_NESTED} {_MUST_RANK}")
    if names[0] not in ("$search", "$vectorSearch", "$geoNear") and "$sort" not in names:
        raise MongoError(
            9191100,
            "Pipeline did not begin with a ranked stage and did not contain an explicit $sort "
            f"stage. {_MUST_RANK}",
        )
    _check_selecting(specs, 9191103)
    if any(STAGES[name].sets_score for name in names):
        raise MongoError(10614800, "$rankFusion input pipelines must not contain a $score stage.")


def _has_text(condition: Any) -> bool:
    """Whether a filter, which has not been validated yet, has a `$text`."""
    if type(condition) is list:
        return any(map(_has_text, condition))
    return type(condition) is dict and ("$text" in condition or _has_text([*condition.values()]))


def check_scored(specs: list[Document]) -> None:
    names = _names(specs)
    if not names:
        raise MongoError(9402503, f"$scoreFusion input pipeline cannot be empty. {_MUST_SCORE}")
    if any(STAGES[name].fuses for name in names):
        raise MongoError(10473003, f"$scoreFusion {_NESTED} {_MUST_SCORE}")
    searches_text = _has_text(specs[0].get("$match"))
    if names[0] not in ("$search", "$vectorSearch") and "$score" not in names and not searches_text:
        raise MongoError(
            9402500,
            f"{_MUST_SCORE} Pipeline did not begin with a scored stage and did not contain an "
            "explicit $score stage.",
        )
    _check_selecting(specs, 9402502)


def _check_selecting(specs: list[Document], code: int) -> None:
    for ((name, spec),) in map(dict.items, specs):
        options = spec if type(spec) is dict else {}
        if not STAGES[name].selects:
            fault = (
                "is not a selection stage because it modifies or transforms the input documents."
            )
        elif name in ("$geoNear", "$search") and type(spec) is not dict:
            name, fault = (
                f"Spec for {name}",
                f"must be a BSON object, but was given: {render({name: spec})}",
            )
        elif name == "$geoNear" and options.keys() & {"includeLocs", "distanceField"}:
            fault = (
                "is only a selection stage if 'includeLocs' and 'distanceField' are not specified, "
                "because these options modify the input documents by adding output fields."
            )
        elif name == "$search" and options.get("returnStoredSource") is True:
            fault = (
                "is only a selection stage if 'returnStoredSource' is false "
                "because it modifies the output fields."
            )
        else:
            continue
        allowed = "Only stages that retrieve, limit, or order documents are allowed."
        raise MongoError(code, f"{name} {fault} {allowed}")


def checked_weights(stage_name: str, given: Document, names: list[str]) -> dict[str, float]:
    weights = dict.fromkeys(names, 1.0)
    for name, value in given.items():
        if name not in weights:
            continue
        if type(value) not in NUMBER_TYPES:
            message = f"expected {name} to have a numeric type, but it is a {type_name(value)}"
            raise MongoError(13118, message)
        weight = weights[name] = as_double(value)
        if not weight >= 0:
            raise MongoError(
                9460300,
                f"{stage_name}'s pipeline weight must be non-negative, but given {weight:g} "
                f"for pipeline '{name}'.",
            )
    unknown = [name for name in given if name not in weights]
    if len(given) > len(names):
        raise MongoError(
            9460301,
            f"{stage_name} input has more weights ({len(given)}) than pipelines ({len(names)}). "
            "If 'combination.weights' is specified, there must be a less or equal number of "
            "weights as pipelines, each of which is unique and existing. "
            f"Possible extraneous specified weights = [{', '.join(unknown)}]",
        )
    if unknown:
        unweighted = [name for name in names if name not in given]
        raise MongoError(
            9967500,
            f"${stage_name} stage contained ({len(unknown)}) weight(s) in 'combination.weights' "
            "that did not reference valid pipeline names. Suggestions for valid pipeline names: "
            + ", ".join(_suggestion(name, unweighted) for name in unknown),
        )
    return weights


def _suggestion(typo: str, names: list[str]) -> str:
    from rapidfuzz.distance.Levenshtein import distance

    least = min(distance(typo, name) for name in names)
    nearest = [name for name in names if distance(typo, name) == least]
    if len(nearest) == 1:
        return f"(provided: '{typo}' -> suggested: '{nearest[0]}')"
    return f"(provided: '{typo}' -> suggestions: [{', '.join(nearest)}])"
