"""Random queries answer over pages of documents as they do over one document at a time."""

from itertools import product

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


def sparse_documents(dice):
    """Each field has one type, but some documents lack it."""
    return [
        {name: value for name, value in document.items() if dice.random() < 0.8}
        for document in uniform_documents(dice)
    ]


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


def command_on_arrays(dice):
    name, path = dice.pick("v", "w"), dice.pick("v", "w.x", "w.z", "o.z", "w.1", "v.0")
    condition = {dice.pick("$gt", "$ne", "$eq", "$exists"): dice.pick(0, 1, None)}
    unwind = {"$unwind": {"path": f"${name}", "preserveNullAndEmptyArrays": dice.pick(True, False)}}
    match = {"$match": {"$or": [{path: condition}, {"k": condition}]}}
    group = {"_id": f"${path}", "a": {"$first": "$s"}, "b": {"$max": {"$type": f"${name}"}}}
    return dice.pick(
        find({path: condition}, {"_id": 1}),
        find({"k": {"$ne": 1}, "w": {"$elemMatch": {"x": condition, "y": {"$ne": ""}}}}, {"k": 1}),
        find({}, dict.fromkeys(dice.sample(["_id", "k", "s", "v", "w.x"], 2), dice.pick(0, 1))),
        aggregate({"$project": {"r": {dice.pick("$sum", "$avg", "$min"): f"${path}"}}}),
        aggregate(unwind, *dice.pick([], [match]), {"$group": group}),
        aggregate(unwind, {"$sortByCount": f"${path}"}),
        {"distinct": "c", "key": path},
    )


def answer(bare, command):
    reply = bare.run(command)
    assert reply.get("code") != codes.InternalError, show(command)
    if not reply["ok"]:
        return reply["errmsg"]
    return codec.encode({"all": reply.get("cursor", reply).get("firstBatch", reply.get("values"))})


def take_one_at_a_time(patch):
    scan = CollectionScan.batches
    patch.setattr(
        CollectionScan, "batches", lambda *given: ([one] for page in scan(*given) for one in page)
    )
    patch.setattr(grouping, "BATCH_SIZE", 1)
    patch.setattr(grouping, "_LONG_GROUP", 1)


@pytest.mark.parametrize(
    ("make_command", "documents", "seed"),
    [
        *product([random_command], [uniform_documents, mixed_documents], range(2)),
        *product([random_command, command_on_arrays], [sparse_documents], [0]),
        (command_on_arrays, mixed_documents, 0),
    ],
)
def test_pages_give_what_single_documents_give(bare, monkeypatch, make_command, documents, seed):
    dice = Dice(seed)
    stored = [each | {"_id": n} for n, each in enumerate(dice.choices(documents(dice), k=COUNT))]
    assert bare.run({"insert": "c", "documents": stored})["n"] == COUNT
    for command in dice.several(lambda: make_command(dice), 25, 25):
        with monkeypatch.context() as patch:
            take_one_at_a_time(patch)
            expected = answer(bare, command)
        for _ in range(2):  # pages keep columns from the second scan on
            assert answer(bare, command) == expected, show(command)
