"""Cases, drawn in rounds that share a collection, and the same for the same seed."""

from dataclasses import dataclass

from tests.differential import queries
from tests.differential.expressions import expression
from tests.differential.pipelines import COLLECTION, pipeline
from tests.differential.updates import statement
from tests.differential.values import Dice, damaged, documents, path

ROUND = 250
_COLLATIONS = [{"locale": "en", "strength": 1}, {"locale": "en", "numericOrdering": True}]


@dataclass
class Case:
    command: dict
    ordered: bool = True
    documents: list | None = None  # a write's own, in place of the round's


@dataclass
class Round:
    documents: list
    indexes: list
    cases: list


def _maybe_damaged(dice, spec, probability=0.12):
    if dice.chance(probability) and type(broken := damaged(dice, spec)) is type(spec):
        return broken
    return spec


def _collation(dice):
    return {"collation": dice.choice(_COLLATIONS)} if dice.chance(0.06) else {}


def _find(dice):
    filter = _maybe_damaged(dice, queries.whole_filter(dice))
    command = {"find": COLLECTION, "filter": filter, **_collation(dice)}
    if dice.chance(0.4):
        command["projection"] = _maybe_damaged(dice, queries.find_projection(dice, filter))
    if dice.chance(0.4):
        command |= {"sort": queries.sort(dice), **dice.some_of({"skip": 1, "limit": 3})}
    return Case(command, ordered="sort" in command)


def _distinct(dice):
    filter = dice.some_of({"query": queries.query(dice)})
    return Case({"distinct": COLLECTION, "key": path(dice), **filter, **_collation(dice)})


def _aggregation(dice, stages, ordered):
    # A debug build of mongod spills every `$group` that it may, which reorders the arithmetic.
    options = {"cursor": {}, "allowDiskUse": False, **_collation(dice)}
    return Case({"aggregate": COLLECTION, "pipeline": stages, **options}, ordered)


def _expression(dice):
    """On one document, whose error does not hide the others' values."""
    spec = _maybe_damaged(dice, {"r": expression(dice, "any", 3)})
    number = dice.randrange(8)
    stage = dice.pick(*[{"$project": spec}] * 4, {"$group": {"_id": spec.get("r")}})
    return _aggregation(
        dice, [{"$match": {"_id": dice.pick(number, {"$eq": number})}}, stage], True
    )


def _pipeline(dice):
    stages, ordered = pipeline(dice, 4)
    if dice.chance(0.15):  # only the last, and as a bag, since damage can undo a sort
        stages[-1], ordered = _maybe_damaged(dice, stages[-1], 1), False
    return _aggregation(dice, stages, ordered)


def _update(dice):
    spec = statement(dice) | _collation(dice)
    spec["u"] = _maybe_damaged(dice, spec["u"])
    count = 3 if spec.get("multi") else 1
    return Case({"update": COLLECTION, "updates": [spec]}, documents=documents(dice, count))


_KINDS = {_find: 25, _distinct: 3, _expression: 30, _pipeline: 25, _update: 17}


def rounds(seed, count):
    for start in range(0, count, ROUND):
        dice = Dice(f"{seed}/{start}")
        kinds = dice.choices(list(_KINDS), list(_KINDS.values()), k=ROUND)[: count - start]
        yield Round(documents(dice, 8), queries.indexes(dice), [make(dice) for make in kinds])


def random_case(dice):
    return dice.choices(list(_KINDS), list(_KINDS.values()))[0](dice)
