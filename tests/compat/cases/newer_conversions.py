"""What `$convert` gains in 8.1 to 8.3, and the operators for Extended JSON."""

from bson import Binary, Code, MaxKey, MinKey, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, DBPointer, Symbol, date_from_millis
from tests.compat.tables import INF, NAN, OID, D, L, date, expression, only

UUID = Binary(bytes(range(16)), 4)
VALUES = [
    *(1, L(2**60), 1.0, 1.5e300, -0.0, 1e16, 1e-7, NAN, -INF, D("1.50"), D("1E+40"), D("NaN")),
    *('é"\\\n\b\x01\x7f\x85/\u2028', True, None, UNDEFINED, MinKey(), MaxKey(), OID, UUID),
    *(b"ab", Binary(b"ab", 2), Binary(b"ab", 171), Binary(b"ab", 4), Regex('a/"b', "im")),
    *(date("2020-01-01T01:02:03.120"), date("1960-01-01"), date_from_millis(2**55)),
    *(Timestamp(1, 2), Code("f"), Code("f", {"a": 1}), Symbol("s"), DBPointer("a.b", OID)),
    *({}, [[], 1], {'a"é': {"$oid": 1}}),
]


def convert(value, to, **options):
    return expression({"$convert": {"input": "$v", "to": to, **options}}, {"v": value})


def deserialize(value, **options):
    return expression({"$deserializeEJSON": {"input": {"$literal": value}, **options}})


CASES = [
    expression(spec, {"v": value})
    for value in VALUES
    for spec in (
        {"$toString": "$v"},
        {"$toString": [["$v"]]},
        [{"$serializeEJSON": {"input": "$v", "relaxed": each}} for each in (True, False)],
        {"$deserializeEJSON": {"input": {"$serializeEJSON": {"input": "$v", "relaxed": False}}}},
        {"$deserializeEJSON": {"input": "$v"}},
        {"$toArray": "$v"},
        {"$convert": {"input": "$v", "to": "binData", "onError": "no"}},
    )
]
CASES += [
    convert(text, to)
    for to in ("array", "object")
    for text in (
        " [1, 1.0, 1e2, -0, -0.0, 2147483648, -9223372036854775809, 1e-400, null, true] ",
        '["\\u00e9\\ud83d\\ude00\\u0000"]',
        '{"a": 1, "$oid": {"a.b": [], "": 1}, "a": 3}',
        *("1", "null", "", "[1,]", "[1] x", "[NaN]", "[1e400]", "[01]", '["\\ud83d"]', '["\n"]'),
        *("\ufeff[1]", "[1]\0x", '{"a\\u0000": 1}', "{a: 1}", "1 x", "[" * 3000),
    )
]
CASES += [
    expression({"$size": {"$toArray": "[" * depth + "]" * depth}}) for depth in (200, 201, 202)
]
CASES += [
    convert(text, to, base=base)
    for text in ("fF", "-101", "+17", "0xff", "", "1.5", "ffffffff", "f" * 16, "1" * 63, " 1")
    for to, base in (("int", 16), ("long", 2), ("double", 8), ("decimal", 16), ("int", 10))
]
CASES += [
    convert(value, "string", base=base)
    for value in (255, -5, L(-(2**63)), 255.0, 1.5, 3e10, D("255"), NAN, True, "a", None)
    for base in (2, 16)
]
CASES += [
    convert(value, "string", onError=0, **{name: setting})
    for value in (8, None)
    for name in ("base", "byteOrder")
    for setting in (8, 8.0, 3, 2.5, "big", "x", None)
]
CASES += [
    convert(value, {"type": "binData", "subtype": subtype}, byteOrder=order)
    for value in (1, L(-2), 1.5, Binary(b"a", 128), [1.5])
    for subtype, order in ((0, "little"), (128, "big"), (10, None))
]
CASES += [
    convert(b"\xff\x01\x02\x03\x04\x05\x06\x87"[:length], to, byteOrder=order)
    for to in ("int", "long", "double")
    for length, order in ((0, None), (1, None), (2, "big"), (3, None), (4, None), (8, "big"))
]
CASES += [
    convert(array, "binData")
    for array in (
        *([], [1, 2], [0, 1], [1, 200], [1.0, 2.0], [1.0, 0.0], [200.0], [1.5, -2], [1.5, 300]),
        *([True, False] * 5, [True, 2], [True, 1.5], [True, 1], [L(5)], [D("1")], [1e300], [3e9]),
        *([NAN, INF], ["a"], [None], [-128, 127], [0.1], [-0.0], [300, 1.5], [300, "a"]),
    )
]
CASES += [
    convert(Binary(bytes.fromhex(data), 9), "array", byteOrder=order)
    for data in ("", "03", "030001ff", "03010a", "1005a1", "1008a0", "1001", "27000000c03f", "ff00")
    for order in ("little", "big")
]
CASES += [convert(Binary(b"\x27\0\0", 9), "array")]
CASES += [
    expression({name: spec})
    for name in ("$serializeEJSON", "$deserializeEJSON")
    for spec in (
        *(1, {}, {"input": "$absent"}, {"input": 1, "relaxed": 1}, {"input": 1, "relaxed": None}),
        {"input": {"$divide": [1, 0]}, "onError": 1},
        {"input": OID, "onError": "$_id"},
    )
]
INNER = {
    "$oid": [str(OID), "x"],
    "$numberInt": ["-1", "+1", "1.5", "99999999999", ""],
    "$numberLong": ["1", "x", " 1"],
    "$numberDouble": ["1e3", "inf", "-Infinity", "nan", "1e400", "0x1f", "+1", ".5", ""],
    "$numberDecimal": ["1.50", "x", "inf", "NaN", "1e9999", "0." + "6" * 40],
    "$symbol": ["a"],
    "$code": ["f"],
    "$scope": [{}],
    "$uuid": ["00010203-0405-0607-0809-0a0b0c0d0e0f", "x"],
    "$date": [
        *("2020-01-01", "2020-01-01T00:00:00.5+01:00", "2020-01-01T00:00Z", "2020-02-30T00:00:00Z"),
        *("1960-01-01T00:00:00Z", "2020-01-01T00:00:00", "2020-01-01T00:00:00.1234Z", {}),
        *({"$numberLong": "-5"}, {"$numberLong": "x"}, {"$numberLong": "1", "a": 1}),
    ],
    "$binary": [
        {},
        *({"base64": "YQ==", "subType": each} for each in ("5", "80", "zz", "100", "", 0)),
        {"base64": "Y", "subType": "00"},
        {"subType": "00", "base64": "", "x": 1},
    ],
    "$timestamp": [{}, {"i": 1, "t": L(2)}, {"t": -1, "i": 1}, {"t": 1, "i": 1, "x": 1}],
    "$regularExpression": [{"pattern": "a", "options": "zmi"}, {"pattern": "a\0", "options": ""}],
    "$dbPointer": [{"$ref": "a", "$id": each} for each in (str(OID), "x", {"$oid": str(OID)})],
    "$minKey": [0, 1.0],
    "$maxKey": [L(1)],
    "$undefined": [True, False],
}
for key, values in INNER.items():
    CASES += [deserialize({key: value}) for value in (*values, 1)]
    CASES += [deserialize({key: values[0], "a": 1}), deserialize({"a": 1, key: values[0]})]
CASES += [
    deserialize({"$scope": {"a": {"$numberInt": "1"}}, "$code": "f"}),
    deserialize({"$code": "f", "$scope": 1}),
    deserialize({"$regex": "a", "$options": "i"}),
    deserialize([{"$oid": 1}], onError="no"),
]
CASES += [
    expression({name: "$v"}, {"v": text})
    for name in ("$toDouble", "$toInt", "$toDecimal")
    for text in ("0X1", "-0x1", "abc", "1a", "+-1", "++1", "1e400", "1e-310", "1e-400")
]
CASES = only(CASES, since="8.3")
CASES += [
    convert(5, "string", base=2),
    convert(5, "binData", byteOrder="big"),
    convert(5, "binData"),
    convert(b"a", "int"),
    convert([1], "string"),
    convert("[1]", "array"),
]
