"""Random filters, sorts, projections and indexes."""

from tests.differential.expressions import expression
from tests.differential.values import ALL_PATHS, PATTERNS, kind_at, path, value

_TYPES = ["number", "int", "long", "double", "string", "array", "object", "null", "date", 8, 19]
_BITS = ["$bitsAllSet", "$bitsAnySet", "$bitsAllClear", "$bitsAnyClear"]


def operand(dice, where):
    kind = kind_at(where)
    if kind == "array" and dice.chance(0.7):
        kind = "small"
    return value(dice, kind if dice.chance(0.7) else dice.pick("any", "any", "null"))


def _operator(dice, where, depth):
    def operands():
        return dice.several(lambda: operand(dice, where), 0, 3)

    choices = [
        ("$eq $ne $gt $gte $lt $lte", 10, lambda: operand(dice, where)),
        ("$in $in $nin $all", 5, operands),
        ("$exists", 2, lambda: dice.pick(True, False, 1, 0)),
        ("$type", 2, lambda: dice.pick(dice.choice(_TYPES), dice.sample(_TYPES, 2))),
        ("$size", 1, lambda: dice.randint(0, 3)),
        ("$mod", 1, lambda: [value(dice, "number"), dice.pick(0, 1, -1)]),
        ("$regex", 1, lambda: dice.pick("a", "^a", "^$", *PATTERNS)),
        (" ".join(_BITS), 1, lambda: dice.pick(1, 6, [0, 1], [63], [], b"\x01")),
        ("$not", depth, lambda: condition(dice, where, depth - 1)),
        ("$elemMatch", 2 * depth, lambda: element_filter(dice, depth - 1)),
    ]
    ((names, _, make),) = dice.choices(choices, [weight for _, weight, _ in choices])
    return dice.choice(names.split()), make()


def condition(dice, where, depth=1):
    return dict(_operator(dice, where, depth) for _ in range(dice.pick(1, 1, 1, 2)))


def element_filter(dice, depth=0):
    if dice.chance(0.5):
        return condition(dice, "k", depth)
    names = dice.sample("xyz", dice.randint(1, 2))
    return {name: condition(dice, f"o.{name}", depth) for name in names}


def _schema(dice, depth=1):
    keywords = {
        "bsonType": lambda: dice.choice(_TYPES[:9]),
        "minimum": lambda: value(dice, "small"),
        "maxLength": lambda: dice.randint(0, 2),
        "minItems": lambda: dice.randint(0, 2),
        "uniqueItems": lambda: True,
        "enum": lambda: [value(dice)],
        "required": lambda: dice.sample("xabs", 1),
    }
    if depth:
        keywords |= {
            "items": lambda: _schema(dice, 0),
            "not": lambda: _schema(dice, 0),
            "oneOf": lambda: [_schema(dice, 0), _schema(dice, 0)],
            "properties": lambda: {dice.choice("xyz"): _schema(dice, 0)},
        }
    return {name: keywords[name]() for name in dice.sample(list(keywords), 2)}


def _clause(dice, depth):
    if depth and dice.chance(0.2):
        branches = dice.several(lambda: query(dice, depth - 1), 1, 3)
        return dice.pick("$and", "$or", "$or", "$nor"), branches
    if dice.chance(0.07):
        return "$expr", {
            dice.pick("$eq", "$lt", "$gte"): [expression(dice, "any", 0) for _ in "ab"]
        }
    if dice.chance(0.02):
        return "$jsonSchema", {"properties": {dice.choice("absvwo"): _schema(dice)}}
    where = path(dice)
    return where, operand(dice, where) if dice.chance(0.2) else condition(dice, where)


def query(dice, depth=2):
    return dict(_clause(dice, depth) for _ in range(dice.pick(1, 1, 1, 2)))


def whole_filter(dice):
    """An `$expr` that may fail stands alone, since clauses are tried in any order."""
    return {"$expr": expression(dice, "bool")} if dice.chance(0.06) else query(dice)


def sort(dice):
    """It ends in `_id`, so that nothing ties."""
    paths = [*dice.several(lambda: path(dice), 0, 2), "_id"]
    return {where: dice.pick(1, -1) for where in paths}


def assignments(dice):
    """Only one has operators, since mongod folds their constants in the order of a hash table."""
    depths = dice.sample([2, 0], dice.randint(1, 2))
    return {path(dice): expression(dice, "any", depth) for depth in depths}


def projection(dice):
    included = dice.chance(0.6)
    spec = {path(dice): int(included) for _ in range(dice.randint(1, 3))}
    if included and dice.chance(0.4):
        spec |= assignments(dice)
    return spec | ({"_id": dice.pick(0, 1)} if dice.chance(0.3) else {})


def find_projection(dice, filter):
    spec = projection(dice) if dice.chance(0.7) else {}
    array = path(dice, "array")
    if dice.chance(0.2):
        spec[array] = {"$slice": dice.pick(0, 1, -2, [1, 1], [-2, 5])}
    elif dice.chance(0.2):
        spec[array] = {"$elemMatch": element_filter(dice)}
    elif dice.chance(0.15):
        spec[next((name for name in filter if name in ALL_PATHS), array) + ".$"] = 1
    return spec


def indexes(dice):
    """None has a position in its path, since such an index changes mongod's own matches."""
    paths = [where for where in ALL_PATHS if not any(map(str.isdigit, where))]
    keys = [{where: dice.pick(1, -1)} for where in dice.sample(paths, 6)]
    keys += [{"s": 1, "k": -1}, {path(dice, "array"): 1, "_id": -1}, {"w.x": 1, "w.y": -1}]
    specs = [{"key": key, **({"sparse": True} if dice.chance(0.2) else {})} for key in keys]
    specs.append({"key": {"k": 1, "_id": 1}, "partialFilterExpression": {"k": {"$gt": 1}}})
    if dice.chance(0.3):
        specs.append({"key": {"$**": 1}})
    return [{**spec, "name": f"index{n}"} for n, spec in enumerate(specs)]
