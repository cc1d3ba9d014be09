"""Validators with their `errInfo`, and `$jsonSchema` as a filter."""

from bson import Binary

from mongoemu_storage.values.types import make_regex as regex
from tests.compat.tables import D, L, matching, script


def validating(validator, *documents, **options):
    numbered = [{"_id": number, **document} for number, document in enumerate(documents)]
    insert = {"insert": "c", "documents": numbered, "ordered": False}
    return script({"create": "c", "validator": validator, **options}, insert)


def of_a(schema):
    return {"$jsonSchema": {"properties": {"a": schema}}}


SAMPLES = [{}, {"a": 1}, {"a": "x"}, {"a": []}, {"a": [2, "y"]}]
CONDITIONS = [1, regex("x", ""), {"$ne": 1}, {"$gt": 1, "$lt": 5}, {"$in": [1, 3]}, {"$nin": [2]}]
CONDITIONS += [{"$regex": "X", "$options": "i"}, {"$exists": True}, {"$type": "int"}, {"$size": 2}]
CONDITIONS += [{"$mod": [2, 0]}, {"$bitsAllSet": 2}, {"$all": [2]}, {"$elemMatch": {"$gt": 1}}]
QUERIES = [
    *({"a": condition} for condition in CONDITIONS),
    *({"$nor": [{"a": condition}]} for condition in CONDITIONS),
    *({"a": {"$not": {"$gt": 0, "$lt": 5}}}, {"a": {"$not": regex("x", "")}}, {"a": {"$all": []}}),
    *({name: [{"a": 1}, {"a": {"$exists": 1}, "b": None}]} for name in ("$and", "$or", "$nor")),
    *({"$comment": "x", "a": 1}, {"a.0": 2}, {"$alwaysFalse": 1}, {"$sampleRate": 0}),
    *({"$expr": {"$eq": ["$a", 1]}}, {"$expr": {"$abs": "$a"}}, {"$nor": [{"$expr": "$a"}]}),
    {"$nor": [{"$jsonSchema": {"title": "T", "required": ["a"]}}]},
    {"$jsonSchema": {"title": "T", "required": ["a"]}, "a": 1},
    {"$and": [{"$jsonSchema": {"description": "D", "required": ["a"]}}]},
    {"$jsonSchema": {"title": "T", "description": "D", "required": ["z", "a"], "minProperties": 2}},
    {"$jsonSchema": {"bsonType": "int"}},
]

POSITIVE = {"title": "positive", "description": "above zero", "minimum": 1}
SCALARS = [0, 2, 4.5, L(6), D("0.3"), "", "añ", None]
ARRAYS = [[], [0, 0], [1, 1.0, 0], [{"x": 1, "y": 2}, {"y": 2, "x": 1}]]
OBJECTS = [{}, {"x": 0}, {"y": 0, "x": 1}, {"xy": 0, "z": 0}]
ALL_KINDS = SCALARS + ARRAYS + OBJECTS
KEYWORDS = [
    ({"type": "number"}, SCALARS),
    ({"bsonType": ["long", "null"]}, SCALARS),
    ({"enum": [2.0, None, {"x": 1, "y": 0}]}, [2, 0, *OBJECTS]),
    ({"minimum": 2, "maximum": 4.5, "exclusiveMaximum": True}, SCALARS),
    ({"minimum": 2, "exclusiveMinimum": True}, SCALARS),
    ({"multipleOf": 0.3}, SCALARS),
    ({"minLength": 1, "maxLength": 1, "pattern": "^b"}, SCALARS),
    ({"bsonType": "string", "minimum": 5}, [2]),
    ({"minItems": 1, "maxItems": 2, "uniqueItems": True}, ARRAYS),
    ({"items": POSITIVE}, ARRAYS),
    ({"items": [POSITIVE, POSITIVE], "additionalItems": False}, ARRAYS),
    ({"items": [{}], "additionalItems": POSITIVE}, ARRAYS),
    ({"required": ["y", "x"], "minProperties": 1, "maxProperties": 1}, OBJECTS),
    ({"properties": {"x": POSITIVE}, "additionalProperties": False}, OBJECTS),
    ({"patternProperties": {"^x": POSITIVE, "y": POSITIVE}}, OBJECTS),
    ({"patternProperties": {"^x": POSITIVE}, "additionalProperties": POSITIVE}, OBJECTS),
    ({"dependencies": {"x": ["z", "y"], "z": {"required": ["x"]}}}, OBJECTS),
    *(({name: [POSITIVE, {"multipleOf": 2}]}, SCALARS) for name in ("allOf", "anyOf", "oneOf")),
    ({"not": POSITIVE}, SCALARS),
]

NAMES = """
    type bsonType enum pattern minLength multipleOf minimum exclusiveMaximum maxItems uniqueItems
    items additionalItems properties patternProperties additionalProperties required minProperties
    dependencies allOf oneOf not title
"""
OPERANDS = [None, -1, 1.5, "int", True, {"b": 1}, [], [1], ["int", "int"]]
MALFORMED = [{name: operand} for name in NAMES.split() for operand in OPERANDS]
MALFORMED += [{"foo": 1}, {"$ref": "#"}, {"format": "date"}, {"type": "integer"}, {"pattern": "("}]
MALFORMED += [{"type": "null", "bsonType": "null"}, {"minimum": 1, "exclusiveMinimum": 1}]
MALFORMED += [{"dependencies": {"b": names}} for names in ([], [1], ["c", "c"])]
MALFORMED += [{"patternProperties": {"(": {}}}, {"multipleOf": 0}, {"enum": [1, 1.0]}]

# Schemas for the whole document, and for a required property that is missing.
BRANCHES = [{"type": "null", "title": "T"}, {"enum": [1]}, {"minimum": 1}, {"not": {"minimum": 1}}]
LOGIC = [{name: [one, BRANCHES[2]]} for name in ("allOf", "oneOf") for one in BRANCHES]
QUERIES += [{"$jsonSchema": schema} for schema in (*LOGIC, {"dependencies": {"a": BRANCHES[0]}})]
QUERIES += [{"$jsonSchema": {"pattern": "(", "required": ["a"]}}, {"$alwaysTrue": 1, "a": 1}]
MISSING_A = [{"$jsonSchema": {"properties": {"a": schema}, "required": ["a"]}} for schema in LOGIC]

DOTTED = [{"a": [{"b": b} for b in values]} for values in ([0, 2], [2, 0], [0, "x"], [0, 0], [])]
OF_DOTTED = [{"minimum": 1}, {"bsonType": "string"}, {"enum": [2]}, {"not": {"minimum": 1}}]

REFUSED = [{"$where": "1"}, {"$text": {"$search": "a"}}, {"a": {"$near": [0, 0]}}, {"$foo": 1}]

CASES = [
    *(validating(query, *SAMPLES) for query in QUERIES),
    validating({"a.b": {"$gt": 1}}, {"a": [{"b": 0}, {"b": [1, 0]}, {}, {"b": 0}]}, {"a": [{}]}),
    validating({"a": -1}, {"a": list(range(10))}, {"a": list(range(11))}),
    validating({"a": "x"}, {"a": "X"}, {"a": "y"}, collation={"locale": "en", "strength": 2}),
    *(validating(of_a(schema), *({"a": v} for v in values)) for schema, values in KEYWORDS),
    *(validating(validator, {}) for validator in REFUSED + MISSING_A),
    *(matching(DOTTED, {"$jsonSchema": {"properties": {"a.b": schema}}}) for schema in OF_DOTTED),
    *(matching([{}, *({"a": v} for v in ALL_KINDS)], of_a(schema)) for schema, _ in KEYWORDS),
    *(matching(SAMPLES, of_a(schema)) for schema in MALFORMED),
]

CIPHERTEXTS = [{"a": 1}, {}, *({"a": Binary(bytes([n, *[0] * 16, 2]), 6)} for n in range(3))]
ENCRYPTIONS = [
    *({}, 1, {"x": 1}, {"algorithm": "x"}),
    *({"bsonType": names} for names in ("string", ["int"], [], 1)),
    *({"keyId": key} for key in ("/k", "k", 1, [1], [b"k"])),
]
CASES += [
    matching(CIPHERTEXTS, {"$jsonSchema": {"properties": {"a": {name: options}}}})
    for name in ("encrypt", "encryptMetadata")
    for options in ENCRYPTIONS
]
CASES += [
    script(
        {"create": "v", "validator": validator},
        {
            "insert": "v",
            "documents": [{"_id": 1, **CIPHERTEXTS[0]}, {"_id": 2, **CIPHERTEXTS[3]}],
            "ordered": False,
        },
    )
    for validator in (
        {"$jsonSchema": {"properties": {"a": {"encrypt": {"bsonType": "int"}}}}},
        {"$expr": {"$rand": {}}},
        {"$sampleRate": 0.5},
    )
]
