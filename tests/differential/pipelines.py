"""Random pipelines. Sorts are put in wherever a stage would show an order that is left open."""

from tests.differential.expressions import UNITS, expression, in_order
from tests.differential.queries import assignments, projection, query, sort
from tests.differential.values import path

COLLECTION = "<collection>"
"""Stands for the collection that the case runs on."""

_BY_CONTENT = [{"$replaceWith": {"d": "$$ROOT"}}, {"$sort": {"d": 1}}, {"$replaceWith": "$d"}]


def reshaping(dice):
    return dice.pick(
        lambda: {"$project": projection(dice)},
        lambda: {"$set": assignments(dice)},
        lambda: {"$addFields": assignments(dice)},
        lambda: {"$unset": dice.several(lambda: path(dice), 1, 2)},
        lambda: {"$replaceWith": {"$mergeObjects": [expression(dice, "object"), "$$ROOT"]}},
        lambda: {"$replaceRoot": {"newRoot": expression(dice, "object", 1)}},
    )()


def _accumulator(dice):
    anything, number = expression(dice, "any", dice.pick(0, 0, 1)), expression(dice, "number", 1)
    count, order = dice.randint(1, 3), sort(dice)
    ranked = "$" + dice.choice(list(order))  # the same in documents that tie
    names, operand = dice.pick(
        ("$sum $avg $stdDevPop $stdDevSamp $min $max", number),
        ("$sum $avg $min $max $first $last $push $addToSet", anything),
        ("$sum $min $max $first $last $push $addToSet", anything),
        ("$firstN $lastN $minN $maxN", {"input": anything, "n": count}),
        ("$top $bottom", {"output": ranked, "sortBy": order}),
        ("$topN $bottomN", {"output": ranked, "sortBy": order, "n": count}),
        ("$median", {"input": number, "method": "approximate"}),
        ("$mergeObjects", expression(dice, "object", 0)),
        ("$count", {}),
    )
    return {dice.choice(names.split()): operand}


def _outputs(dice, make=_accumulator):
    return {name: make(dice) for name in dice.sample("nvab", dice.randint(1, 2))}


def _sets_in_order(outputs):
    sets = {name: in_order(f"${name}") for name, spec in outputs.items() if "$addToSet" in spec}
    return [{"$set": sets}] if sets else []


def _group(dice):
    key = dice.pick(
        lambda: None,
        lambda: "$" + path(dice),
        lambda: expression(dice, "any", 1),
        lambda: {name: "$" + path(dice) for name in dice.sample("xy", dice.randint(1, 2))},
    )()
    outputs = _outputs(dice)
    return [{"$group": {"_id": key, **outputs}}, *_sets_in_order(outputs)]


def _bucket(dice):
    outputs = _outputs(dice) if dice.chance(0.5) else {}
    spec = {"groupBy": "$" + path(dice, dice.pick("number", "small", None))}
    spec |= {"output": outputs} if outputs else {}
    stage = dice.pick(
        {"$bucket": {**spec, "boundaries": [-1, 1, 2.5, 100], "default": "other"}},
        {"$bucketAuto": {**spec, "buckets": dice.randint(1, 4)}},
    )
    return [stage, *_sets_in_order(outputs)]


def _window_function(dice):
    number = "$" + path(dice, dice.pick("number", "small"))
    bounds = [dice.pick("unbounded", -2, -1, "current"), dice.pick("current", 0, 1, "unbounded")]
    window = {"window": {dice.pick("documents", "range"): bounds}}
    return dice.pick(
        _accumulator(dice),
        _accumulator(dice) | window,
        _accumulator(dice) | window,
        {dice.pick("$rank", "$denseRank", "$documentNumber"): {}},
        {"$shift": {"output": expression(dice, "any", 0), "by": dice.randint(-2, 2)}},
        {dice.pick("$locf", "$linearFill"): number},
        {dice.pick("$derivative", "$integral"): {"input": number}, **window},
        {dice.pick("$covariancePop", "$covarianceSamp"): [number, "$k"], **window},
        {"$expMovingAvg": {"input": number, "N": 2}},
    )


def _windows(dice):
    outputs = _outputs(dice, _window_function)
    spec = {"sortBy": {"_id": dice.pick(1, 1, -1)}, "output": outputs}
    return [
        {"$setWindowFields": spec | dice.some_of({"partitionBy": "$k"})},
        *_sets_in_order(outputs),
    ]


def _fill(dice):
    how = dice.pick({"method": "locf"}, {"method": "linear"}, {"value": expression(dice, "any", 0)})
    return [{"$fill": {"sortBy": {"_id": 1}, "output": {path(dice, "number"): how}}}]


def _densify(dice):
    by_number = {"field": "_id", "range": {"step": dice.pick(0.5, 2), "bounds": "full"}}
    by_date = {
        "field": "t",
        "range": {"step": 50, "unit": dice.choice(UNITS[:3]), "bounds": "full"},
    }
    bounded = {"field": "k", "range": {"step": 1, "bounds": [0, 4]}}
    return [{"$densify": dice.pick(by_number, by_date, bounded)}]


def _unwind(dice):
    options = {"preserveNullAndEmptyArrays": True, "includeArrayIndex": dice.pick("k", "o.x")}
    where = path(dice, dice.pick("array", "array", None))
    return [{"$unwind": {"path": f"${where}", **dice.some_of(options)}}]


def _lookup(dice):
    fields = {"localField": path(dice), "foreignField": path(dice)}
    correlated = {
        "let": {"it": "$" + path(dice)},
        "pipeline": [{"$match": {"$expr": {dice.pick("$eq", "$lt"): ["$" + path(dice), "$$it"]}}}],
    }
    graph = {
        "startWith": "$" + path(dice),
        "connectFromField": path(dice),
        "connectToField": path(dice),
        **dice.some_of({"maxDepth": 1, "depthField": "e"}),
    }
    name, spec = dice.pick(
        ("$lookup", fields),
        ("$lookup", correlated),
        ("$lookup", fields | correlated),
        ("$graphLookup", graph),
    )
    return [{name: {"from": COLLECTION, **spec, "as": "w"}}, {"$set": {"w": in_order("$w")}}]


def _facet(dice):
    stages, _ = pipeline(dice, 2, _FACET_STAGES, ending_in_order=True)
    return [{"$facet": {"w": stages, "v": [{"$count": "x"}]}}]


def _redact(dice):
    verdicts = dice.sample(["$$KEEP", "$$PRUNE", "$$DESCEND", "$$DESCEND"], 2)
    return [{"$redact": {"$cond": [{"$gt": [dice.pick("$x", "$k"), 1]}, *verdicts]}}]


# Each maker of stages, its weight, and how it deals with order. It "needs" its input in order, or
# "ids" that are unique. It "sorts", "scrambles" or "filters" its output, and "renames" if it may
# lose or repeat `_id`s.
_FACET_STAGES = [
    (lambda dice: [{"$match": query(dice, 1)}], 6, "filters"),
    (lambda dice: [reshaping(dice)], 10, "renames"),
    (lambda dice: [{"$sort": sort(dice)}], 3, "ids sorts"),
    (lambda dice: [{dice.pick("$limit", "$skip"): dice.randint(1, 4)}], 3, "needs"),
    (lambda dice: [{"$count": "n"}], 1, "renames"),
    (lambda dice: [{"$sortByCount": "$" + path(dice)}], 1, "needs scrambles renames"),
    (_group, 6, "needs scrambles renames"),
    (_bucket, 2, "needs ids renames"),
    (_windows, 3, "needs ids scrambles"),
    (_fill, 1, "ids scrambles"),
    (_densify, 1, "needs scrambles renames"),
    (_unwind, 4, "renames"),
    (_lookup, 3, ""),
    (_redact, 1, ""),
]
_STAGES = [
    *_FACET_STAGES,
    (_facet, 1, "needs ids renames"),
    (
        lambda dice: [{"$unionWith": {"coll": COLLECTION, "pipeline": [{"$match": query(dice)}]}}],
        1,
        "scrambles renames",
    ),
]


def pipeline(dice, most, makers=_STAGES, ending_in_order=False):
    """The stages, and whether the order of their results is settled."""
    stages, ordered, unique = [], True, True
    for _ in range(dice.randint(1, most)):
        candidates = [maker for maker in makers if unique or "ids" not in maker[2]]
        ((make, _, traits),) = dice.choices(candidates, [weight for _, weight, _ in candidates])
        if "needs" in traits and not ordered:
            stages += [{"$sort": {"_id": 1}}] if unique else _BY_CONTENT
            ordered = True
        made = make(dice)
        stages += made
        if "scrambles" in traits or ("filters" in traits and not _is_sorted(stages)):
            ordered = False  # a `$match` may move to the front and use an index
        ordered |= "sorts" in traits
        unique &= "renames" not in traits or _keeps_ids(made[0])
    if ending_in_order and not ordered:
        stages += _BY_CONTENT
    return stages, ordered


def _is_sorted(stages):
    return any("$sort" in stage or "$limit" in stage or "$skip" in stage for stage in stages)


def _keeps_ids(stage):
    ((name, spec),) = stage.items()
    return name in ("$set", "$addFields", "$unset") or (name == "$project" and "_id" not in spec)
