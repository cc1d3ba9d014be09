"""Random queries answer over pages of documents as they do over one document at a time."""

import pytest

from mongoemu.query.planner.steps import CollectionScan
from mongoemu.query.stages.grouping import groups as grouping
from mongoemu_storage.values import codec, codes
from tests.compat.notation import show
from tests.differential import pipelines, queries, values
from tests.differential.expressions import expression
from tests.differential.values import Dice

COUNT = 1120
DISTINCT = 14


def of_one_type(dice, kind):
    drawn = [values.value(dice, kind) for _ in range(60)]
    alike = [value for value in drawn if type(value) is type(drawn[0])]
    return lambda: dice.choice(alike)


def uniform_documents(dice):
    """Each has every field, and each field has one type."""
    kinds = ["small", "number", "number", "string", "date", "bool", "any", "small", "small"]
    fields = {name: of_one_type(dice, kind) for name, kind in zip("knmstabxe", kinds)}
    element = of_one_type(dice, dice.pick("small", "number", "string"))
    fewest = dice.pick(0, 1)

    def array():
        return dice.several(element, fewest, 4)

    def inner():
        return {"x": fields["n"](), "y": fields["s"](), "z": array()}

    fields |= {"v": array, "o": inner, "w": lambda: dice.several(inner, fewest, 3)}
    return [{name: make() for name, make in fields.items()} for _ in range(DISTINCT)]


def mixed_documents(dice):
    return values.documents(dice, DISTINCT)


def schema(dice):
    properties = {name: queries._schema(dice) for name in dice.sample("knsvwoa", 2)}
    return {"$jsonSchema": {"properties": properties, "required": dice.sample("nsa", 1)}}


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": list(stages), "cursor": {"batchSize": 10 * COUNT}}


def find(filter, projection):
    return {"find": "c", "filter": filter, "projection": projection, "batchSize": 10 * COUNT}


def random_command(dice):
    return dice.pick(
        lambda: find(queries.whole_filter(dice), {"_id": 1}),
        lambda: find(schema(dice), {"_id": 1}),
        lambda: find({}, queries.find_projection(dice, {})),
        lambda: aggregate(pipelines.reshaping(dice)),
        lambda: aggregate(*pipelines._group(dice)),
        *[lambda: aggregate({"$project": {"r": expression(dice, "any", 2)}})] * 3,
    )()


def answer(bare, command):
    reply = bare.run(command)
    assert reply.get("code") != codes.InternalError, show(command)
    return codec.encode({"all": reply["cursor"]["firstBatch"]}) if reply["ok"] else reply["errmsg"]


def take_one_at_a_time(patch):
    scan = CollectionScan.batches
    patch.setattr(
        CollectionScan, "batches", lambda *given: ([one] for page in scan(*given) for one in page)
    )
    patch.setattr(grouping, "BATCH_SIZE", 1)
    patch.setattr(grouping, "_LONG_GROUP", 1)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("documents", [uniform_documents, mixed_documents])
def test_pages_give_what_single_documents_give(bare, monkeypatch, documents, seed):
    dice = Dice(seed)
    stored = [each | {"_id": n} for n, each in enumerate(dice.choices(documents(dice), k=COUNT))]
    assert bare.run({"insert": "c", "documents": stored})["n"] == COUNT
    for command in dice.several(lambda: random_command(dice), 25, 25):
        with monkeypatch.context() as patch:
            take_one_at_a_time(patch)
            expected = answer(bare, command)
        for _ in range(2):  # pages keep columns from the second scan on
            assert answer(bare, command) == expected, show(command)
