"""Random update statements: operators, positional paths, replacements and pipelines."""

from tests.differential.pipelines import reshaping
from tests.differential.queries import condition, element_filter, operand, query
from tests.differential.values import documents, path, value

_POSITIONAL = ["v.$", "w.$.x", "v.$[]", "w.$[].x", "w.$[].z.$[]", "v.$[i]", "w.$[i].z", "a.$[]"]


def _each(dice):
    return {"$each": value(dice, dice.pick("array", "objects"))}


def _push(dice):
    modifiers = {
        "$position": dice.pick(0, 1, -1, 9),
        "$slice": dice.pick(0, 2, -2),
        "$sort": dice.pick(1, -1, {"x": 1}, {"y": -1, "x": 1}),
    }
    return _each(dice) | dice.some_of(modifiers)


# The kind of field that each operator wants, and its operand.
_OPERATORS = {
    "$set": (None, value),
    "$setOnInsert": (None, value),
    "$unset": (None, lambda dice: ""),
    "$min": (None, value),
    "$max": (None, value),
    "$rename": (None, path),
    "$inc": ("number", lambda dice: value(dice, "number")),
    "$mul": ("number", lambda dice: value(dice, "number")),
    "$bit": ("small", lambda dice: {dice.pick("and", "or", "xor"): value(dice, "small")}),
    "$push": ("array", lambda dice: dice.pick(value, _push)(dice)),
    "$addToSet": ("array", lambda dice: dice.pick(value, _each)(dice)),
    "$pop": ("array", lambda dice: dice.pick(1, -1)),
    "$pull": ("array", lambda dice: dice.pick(operand(dice, "v"), element_filter(dice, 1))),
    "$pullAll": ("array", lambda dice: value(dice, "array")),
}


def _target(dice, kind):
    if dice.chance(0.2):
        return dice.choice(_POSITIONAL)
    if dice.chance(0.05):
        return dice.pick("_id", "v.6", "q.r.0", "w.3.x")
    return path(dice, kind if dice.chance(0.8) else None)


def _operators(dice):
    change = {}
    for name in dice.choices(list(_OPERATORS), k=dice.pick(1, 1, 2, 3)):
        kind, make = _OPERATORS[name]
        change.setdefault(name, {})[_target(dice, kind)] = make(dice)
    return change


def statement(dice):
    filter = query(dice, 1) if dice.chance(0.4) else {}
    options = {"upsert": dice.chance(0.3)}
    if dice.chance(0.05):
        replacement = documents(dice, 2)[dice.randint(0, 1)]
        return {"q": filter, "u": dice.some_of(replacement), **options}
    options["multi"] = dice.chance(0.3)
    if dice.chance(0.2):
        return {"q": filter, "u": dice.several(lambda: reshaping(dice), 1, 3), **options}
    change = _operators(dice)
    targets = [target for fields in change.values() for target in fields]
    if any("$[i]" in target for target in targets):
        options["arrayFilters"] = [{dice.pick("i", "i.x"): condition(dice, "k")}]
    if "v.$" in targets or "w.$.x" in targets:
        filter |= {"v" if "v.$" in targets else "w.x": condition(dice, "k")}
    return {"q": filter, "u": change, **options}
