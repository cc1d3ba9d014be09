"""Each non-numeric expression with every operand in turn replaced, left out or added to."""

from tests.compat.tables import NAN, D, L, expression

ARRAY = [3, 1, 2, 1.0]
TEXT = "añba€a"

DOCUMENT = {
    "null": None,
    "int": -1,
    "long": L(2**40),
    "double": 1.5,
    "decimal": D("2"),
    "nan": NAN,
    "text": "a",
    "array": [1, "a", None],
    "object": {"a": 1},
}
VALUES = ["$missing", *(f"${name}" for name in DOCUMENT), True]

POSITIONAL = {
    "$allElementsTrue": [ARRAY],
    "$and": [1, 1],
    "$anyElementTrue": [ARRAY],
    "$arrayElemAt": [ARRAY, 1],
    "$arrayToObject": [[["a", 1]]],
    "$binarySize": [TEXT],
    "$bsonSize": [{"a": 1}],
    "$cmp": [1, "a"],
    "$concat": ["a", "b"],
    "$concatArrays": [ARRAY, ARRAY],
    "$cond": [1, 2, 3],
    "$eq": [None, 2],
    "$first": [ARRAY],
    "$gte": [None, 2],
    "$ifNull": [None, 1],
    "$in": [1, ARRAY],
    "$indexOfArray": [ARRAY, 1, 0, 3],
    "$indexOfBytes": [TEXT, "a", 1],
    "$indexOfCP": [TEXT, "a", 1, 9],
    "$isArray": [1],
    "$isNumber": [1],
    "$last": [ARRAY],
    "$mergeObjects": [{"a": 2}, {"z": 1}],
    "$not": [1],
    "$objectToArray": [{"a": 1}],
    "$or": [0, 0],
    "$range": [0, 5, 2],
    "$reverseArray": [ARRAY],
    "$setDifference": [ARRAY, [2]],
    "$setEquals": [ARRAY, ARRAY],
    "$setIntersection": [ARRAY, ARRAY],
    "$setIsSubset": [ARRAY, ARRAY],
    "$setUnion": [ARRAY, ARRAY],
    "$size": [ARRAY],
    "$slice": [ARRAY, 1, 2],
    "$split": [TEXT, "a"],
    "$strLenBytes": [TEXT],
    "$strLenCP": [TEXT],
    "$strcasecmp": ["a", "A"],
    "$substrBytes": [TEXT, 1, 2],
    "$substrCP": [TEXT, 1, 2],
    "$toLower": ["AÑB"],
    "$toUpper": [TEXT],
    "$tsIncrement": [None],
    "$tsSecond": [None],
    "$type": [1],
}

NAMED = {
    "$filter": {"input": ARRAY, "as": "x", "cond": 1, "limit": 2},
    "$firstN": {"n": 2, "input": ARRAY},
    "$getField": {"field": "a", "input": {"a": 1}},
    "$let": {"vars": {"a": 1}, "in": "$$a"},
    "$map": {"input": ARRAY, "as": "x", "in": "$$x"},
    "$maxN": {"n": 2, "input": ARRAY},
    "$reduce": {"input": ARRAY, "initialValue": 0, "in": "$$value"},
    "$regexFind": {"input": TEXT, "regex": "(b)|(x)"},
    "$regexFindAll": {"input": TEXT, "regex": "a"},
    "$regexMatch": {"input": TEXT, "regex": "a", "options": "i"},
    "$replaceOne": {"input": TEXT, "find": "a", "replacement": "b"},
    "$setField": {"field": "a", "input": {"a": 1, "b": 1}, "value": 2},
    "$sortArray": {"input": ARRAY, "sortBy": 1},
    "$switch": {"branches": [{"case": "$null", "then": 1}], "default": 2},
    "$trim": {"input": " aXa ", "chars": "a "},
    "$unsetField": {"field": "a", "input": {"a": 1}},
    "$zip": {"inputs": [ARRAY, [1]], "useLongestLength": True, "defaults": [1, 2]},
}


def positional_variants(operands):
    yield from (operands, [], operands * 3)
    for place in range(len(operands)):
        for value in VALUES:
            yield [*operands[:place], value, *operands[place + 1 :]]


def named_variants(operands):
    yield from (operands, 1, {**operands, "unknown": 1})
    for name in operands:
        yield {other: value for other, value in operands.items() if other != name}
        for value in VALUES:
            yield {**operands, name: value}


CASES = [
    expression({operator: variant}, DOCUMENT)
    for table, variants in ((POSITIONAL, positional_variants), (NAMED, named_variants))
    for operator, operands in table.items()
    for variant in variants(operands)
]
