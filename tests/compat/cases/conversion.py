"""`$convert` and its shorthands."""

from bson import Binary, Code, DatetimeMS, MinKey, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, Symbol
from tests.compat.tables import INF, NAN, OID, D, L, date, expression, pipeline

UUID_TEXT = "0f8fad5b-d9cb-469f-a165-70867728950e"
UUID = Binary(bytes.fromhex(UUID_TEXT.replace("-", "")), 4)
SHORTHANDS = [
    *("$toBool", "$toInt", "$toLong", "$toDouble", "$toDecimal"),
    *("$toString", "$toDate", "$toObjectId", "$toUUID"),
]
VALUES = [
    *(0, L(2**31), -0.0, -2.5, 2147483647.5, 2.0**63, 1e-5, NAN, INF),
    *(D("-7.90"), D("1E+400"), D("NaN"), True, None, UNDEFINED, "", "12", str(OID), UUID_TEXT),
    *(date("2021-03-04T05:06:07.089"), DatetimeMS(2**60), OID, Timestamp(5, 1), b"ab", UUID),
    *([1], {"a": 1}, Regex("a"), Code("a"), Symbol("1"), MinKey()),
]
NUMERALS = [
    *("+5", "-", "007", " 1", "1 ", "1.", "-.5", "1e5", "1e", "1_0", "0x1", "-0x1", "١"),
    *("2147483648", "99999999999x", "9" * 38, "1e9999", "1e-310", "1e-9999", "-inf", "NaN"),
]
FORMATS = ["auto", "base64", "base64url", "hex", "utf8", "uuid", "x", 1, None]
TARGETS = ["x", "missing", "array", 16, 1.0, 99, 1.5, True, None, {"type": "int"}, {}]


def convert(value, to, **options):
    return expression({"$convert": {"input": value, "to": to, **options}})


def binary(subtype):
    return {"type": "binData", "subtype": subtype}


CASES = [
    *(expression({op: "$a"}, {"a": value}) for value in VALUES for op in SHORTHANDS),
    *(expression({op: text}) for op in SHORTHANDS[1:5] for text in NUMERALS),
    *(expression({op: operands}) for op in SHORTHANDS for operands in ([], [1, 2], "$missing")),
    expression({"$toObjectId": "z" * 24}),
    *(convert("1", to) for to in TARGETS),
    *(convert(data, "string", format=name) for data in (b"\xff\xfe", UUID) for name in FORMATS),
    *(convert(UUID_TEXT, binary(subtype), format=name) for subtype in (0, 4) for name in FORMATS),
    *(
        convert(text, "binData", format=name)
        for name in ("base64", "base64url", "hex")
        for text in ("", "a", "6f", "YQ=", "YQ==", "Y-_a", "Y+/a", "Y===")
    ),
    *(convert(b"a", binary(subtype)) for subtype in (9, 10, 128, 256, 1.5, "a")),
    *(expression({"$convert": spec}) for spec in (1, {}, {"input": 1}, {"x": 1})),
    convert("a", "binData", onError=1),
    convert(None, "x"),
    convert(None, None, onNull=1),
    convert({"$toInt": "$a"}, "int", onNull="$$REMOVE"),
    *(
        pipeline(
            [{"a": "1", "to": "int"}, {"a": "x", "to": "long"}, {"to": "bool"}, {"a": [], "to": 2}],
            [{"$project": {"r": {"$convert": {"input": value, "to": to, **fallbacks}}}}],
        )
        for value in ("$a", "x", {"$toInt": "$a"})
        for to in ("double", "$to")
        for fallbacks in ({}, {"onError": None, "onNull": 0}, {"onError": "$a", "onNull": "$to"})
    ),
]

CASES += [expression({"$toDouble": text}) for text in ("nan(7)", "NaN()", "nan(", "nan(7)x")]
