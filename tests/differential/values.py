"""Random values of every BSON type, and documents whose fields tend to have one type each."""

from random import Random

from bson import Binary, Code, DatetimeMS, MaxKey, MinKey, ObjectId, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, DBPointer, Symbol
from tests.compat.tables import INF, NAN, OID, D, L, date

SMALL = [0, 1, 1, 2, 2, 3, 5, -1, -2, 10, L(1), L(3), 2.0, D("2")]
NUMBERS = [
    *SMALL,
    *(0.5, 2.5, -1.5, 0.1, 100, 1234.5678, D("0.1"), D("2.50"), D("-7.5"), L(-4), 0.0, -0.0),
]
EXTREMES = [
    *(2**31 - 1, -(2**31), L(2**31), L(2**53 + 1), L(2**63 - 1), L(-(2**63)), 2.0**63, 1e308),
    *(5e-324, NAN, INF, -INF, D("NaN"), D("Infinity"), D("-0"), D("1E+40")),
]
STRINGS = [
    *("", "a", "A", "b", "ab", "abc", "aB c", " a ", "a,b,,c", "x", "é", "añb", "日本", "a\nb"),
    *("1", "10", "2", "-2.5", "1e3", "true", "2021-03-14", "2020-02-29T23:59:59.5Z", str(OID)),
]
DATES = [
    *map(date, ["1970-01-01", "1969-12-31T23:59:59.999", "2020-02-29T12:30:15.250"]),
    *map(date, ["2021-01-03", "2021-03-14T07:00", "2021-10-31T00:30", "2024-12-31T23:59:59"]),
]
PATTERNS = [Regex("a"), Regex("^a"), Regex("^A", "i"), Regex("b$", "m"), Regex("(a)(x)?|\\d+")]
RARE = [
    *(OID, ObjectId("0" * 24), b"", b"\x05\x01", Binary(bytes(range(16)), 4), Binary(b"a", 128)),
    *(Timestamp(1, 2), Timestamp(1600000000, 1), MinKey(), MaxKey(), DatetimeMS(253402300800000)),
    *(Code("f"), Code("f", {"x": 1}), Symbol("a"), DBPointer("d.c", OID), UNDEFINED, *PATTERNS),
]

# Where a document tends to have each kind of value.
PATHS = {
    "number": ["n", "m", "o.x"],
    "small": ["k"],
    "string": ["s", "o.y"],
    "date": ["t"],
    "array": ["v", "v", "w", "w.x", "o.z"],
    "objects": ["w"],
    "object": ["o"],
    "bool": ["a"],
    "any": ["a", "b", "a.x", "a.0", "b.x.y", "b.0.x", "w.y", "w.0", "w.1.x", "w.z", "v.1", "e"],
}
ALL_PATHS = sorted({path for paths in PATHS.values() for path in paths})
_FIELDS = {
    "k": "small",
    "n": "number",
    "m": "number",
    "s": "string",
    "t": "date",
    "v": "array",
    "w": "objects",
    "o": "object",
    "a": "any",
    "b": "any",
}
_INNER_FIELDS = {"x": "number", "y": "string", "z": "array"}


class Dice(Random):
    def chance(self, probability):
        return self.random() < probability

    def pick(self, *choices):
        return self.choice(choices)

    def several(self, make, least, most):
        return [make() for _ in range(self.randint(least, most))]

    def some_of(self, fields):
        """Optional fields, each given or not."""
        return {name: value for name, value in fields.items() if self.chance(0.5)}


def path(dice, kind=None):
    return dice.choice(ALL_PATHS if kind is None else PATHS[kind])


def kind_at(where):
    return next((kind for kind, paths in PATHS.items() if where in paths), "any")


def value(dice, kind="any", depth=2):
    if kind == "any":
        nested = ["array", "array", "mixed", "objects"] if depth > 0 else []
        kind = dice.pick("small", "number", "string", "date", "bool", "null", "rare", *nested)
    return _MAKERS[kind](dice, depth - 1)


def _array(dice, depth):
    kind = dice.pick("small", "small", "number", "string", "any")
    return dice.several(lambda: value(dice, kind, depth), 0, 4)


def _object(dice, fields, depth, disorder):
    return {
        name: value(dice, dice.pick("any", "null") if dice.chance(disorder) else kind, depth)
        for name, kind in fields.items()
        if dice.chance(0.85)
    }


_MAKERS = {
    "small": lambda dice, _: dice.choice(SMALL),
    "number": lambda dice, _: dice.choice(EXTREMES if dice.chance(0.1) else NUMBERS),
    "string": lambda dice, _: dice.choice(STRINGS),
    "date": lambda dice, _: dice.choice(DATES),
    "bool": lambda dice, _: dice.chance(0.5),
    "null": lambda dice, _: None,
    "rare": lambda dice, _: dice.choice(RARE),
    "array": _array,
    "object": lambda dice, depth: _object(dice, _INNER_FIELDS, depth, 0.1),
    "mixed": lambda dice, depth: {n: value(dice, "any", depth) for n in dice.sample("xy0", 2)},
    "objects": lambda dice, depth: dice.several(lambda: value(dice, "object", depth), 0, 3),
}


def documents(dice, count):
    disorder = dice.pick(0, 0.05, 0.3)
    return [{"_id": n, **_object(dice, _FIELDS, 3, disorder)} for n in range(count)]


_WRONG = [None, True, 0, -1, 1.5, NAN, "", "x", "$a", "$", "a.b", "$$no", [], [1], {}, {"x": 1}]


def damaged(dice, spec):
    """The specification with one part replaced, dropped or added."""
    if type(spec) not in (dict, list) or not spec or dice.chance(0.1):
        return dice.choice(_WRONG) if dice.chance(0.7) else value(dice)
    copy = spec.copy()
    place = dice.choice(list(spec) if type(spec) is dict else range(len(spec)))
    if dice.chance(0.85):
        copy[place] = damaged(dice, spec[place])
    elif dice.chance(0.5):
        del copy[place]
    elif type(spec) is list:
        copy.append(spec[place])
    else:
        copy[dice.pick("x", "$x", "x.y")] = spec[place]
    return copy
