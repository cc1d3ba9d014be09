"""`$function`, `$where`, `$accumulator` and `mapReduce`."""

from bson import Binary, Code, MinKey, Regex, Timestamp

from mongoemu_storage.values.types import UNDEFINED, DBPointer, Symbol
from tests.compat.tables import (
    DB,
    INF,
    NAN,
    OID,
    D,
    L,
    date,
    expression,
    matching,
    pipeline,
    script,
    update,
)

ROWS = [{"k": "a", "n": 1}, {"k": "b", "n": 2}, {"k": "A", "n": 3}, {"k": "a", "n": 4}]
# A script's error ends with its stack, whose columns depend on the engine.
STACKED = {"ignore": ("errmsg",)}


def function(body, *arguments, **how):
    spec = {"body": body, "args": [{"$literal": value} for value in arguments], "lang": "js"}
    return expression({"$function": spec}, **how)


def variants(spec, changes):
    """With each field left out in turn, then with each change."""
    yield from ({k: v for k, v in spec.items() if k != name} for name in spec)
    yield from ({**spec, name: value} for name, value in changes)


VALUES = [
    *(None, UNDEFINED, True, 1, 2.0, -0.0, 1.5, 1e300, NAN, -INF, L(2), L(2**62 + 1), D("1.50")),
    *(
        "añ😀\0",
        Symbol("a"),
        date("2020-01-02T03:04:05.006"),
        OID,
        Timestamp(1, 2),
        Regex("a", "i"),
    ),
    *(Code("a"), b"ab", Binary(b"ab", 2), Binary(bytes(16), 4), DBPointer("a.b", OID), MinKey()),
    *(
        [],
        [1, [L(2)], {"a": 1}],
        {},
        {"b": 1, "2": [1, {"c": 2.0}]},
        {"long": "x" * 80, "o": {"a": [1]}},
    ),
]
RESULTS = [
    *("undefined", "NumberInt(3)", "NumberInt('4') + 1", "NumberLong(3) + 1", "NumberLong()"),
    *("NumberLong('9007199254740993')", "NumberDecimal(1.5)", "NumberDecimal('1.5') + 1"),
    *(
        "Symbol()",
        "10n",
        "new Error('x')",
        "new Date(NaN)",
        "[1, , undefined]",
        "'\\ud800'",
        "this",
    ),
    *("{b: 1, 2: 1, _id: 3, o: {a: 1, _id: 2}}", "{'a\\0': 1}", "[/a/gi]", "function(a) {}"),
    *("ISODate('2020-01-02')", "ISODate('2020-01-02T03:04:05.5+01:30').getHours()"),
    *("hex_md5('é'.repeat(40))", "[Array.sum([1, 2]), Array.avg([1, 2]), Array.sum([])]"),
    "[Array.stdDev([1, 3]), Array.unique([1, 2, 1]), Array.contains([1], '1')]",
    "[HexData(0, 'ab'), BinData(0, 'YQ==').hex(), Timestamp(1, 2), MaxKey, DBRef('a', 1)]",
    *(f"[ObjectId('{OID}').getTimestamp(), ObjectId().str.length]", "[typeof db, typeof emit]"),
]
RESULTS += [
    "/a/i",
    "bsonObjToArray({a:1})",
    "Code('a',{b:1})",
    "ObjectId.fromDate(ISODate('2020-01-02'))",
    "gc()",
    "Array.tojson([1])",
    "tojsonObject({a:1})",
    "sortDoc({b:1,a:{d:1,c:[2]}})",
    "'a'.pad(3,true,'x')",
    "(5).zeroPad(3)",
    "(.5).toPercentStr()",
    "assert.eq(1,'1')",
    "assert.lt(1,2)",
    "NumberLong(1,2,3)",
    "NumberLong(null)",
    "Object.bsonsize({a:1.5})",
    "Date().length",
    "Date.parse('2020-01-02T03:04')",
    "new(Date)(2020,1)",
    "new(Date)(0).toDateString()",
    "new(Date)(0).toTimeString()",
]
RESULTS += [
    f"new Date('{text}')"
    for text in ("2020-01-02", "2020-01-02T03:04+01:00", "Jan 2 2020", "2020-01-02 03:04", "x")
]
BODIES = [
    "function() { throw new Error('x') }",
    *("return 1", "1 + 1;", "/* c */ function() { return 1 };", "var a = 1; a", "if (1) return 2"),
    *("x => 1", Code("function() { return 1 }"), Code("1", {}), 1, "$a", {"$concat": ["1"]}),
    *("throw 'x'", "throw 5", "throw {}", "var a = {}; a.a = a; return a"),
]
FAILURES = [
    "NumberLong(1.5)",
    "nope",
    "null.a",
    "(",
    "",
    "(function r() { r() })()",
    "ObjectId('x')",
]
FAILURES += [
    "sleep('a')",
    "hex_md5(1)",
    "Timestamp(1)",
    "Timestamp(-1,1)",
    "Timestamp(1,'a')",
    "BinData(0)",
    "BinData(300,'')",
    "BinData(0,'!')",
    "UUID('a')",
    "MD5('ab')",
    "NumberDecimal(null)",
]
EDITS = [
    "",
    "o.z = 1",
    "o.b += 1",
    "o.b = 0.5",
    "delete o.b",
    "o.c.d",
    "o.e.push(2)",
    "o = {...o.c}",
]
FUNCTION = {"body": "1", "args": [], "lang": "js"}

WHERE = [
    *("this.n > 2", "obj.k == 'a'", "function() { return this.n % 2 }", "return this.nope", "''"),
    *("var m = this.n; m < 2", "'k' in this && this.hasOwnProperty('n')", "/^a/i.test(this.k)"),
    *("nope > 1", "var a = 1; nope", "this.a.b", "null.a", "not a script", "throw null"),
    "throw new TypeError('x')",
    *("this.n == this._id", "this.n > 1 && Object.keys(this).length", "this.n && obj.k == 'b'"),
    *(Code("this.n == 1"), Code("true", {}), 1, "", "sleep(1) || true", "throw 'x'"),
]

ACCUMULATOR = {
    "init": "function() { return 0 }",
    "accumulate": "function(state, n) { return state + n }",
    "accumulateArgs": ["$n"],
    "merge": "function(a, b) { return a + b }",
    "lang": "js",
}
ACCUMULATORS = [
    1,
    {**ACCUMULATOR, "init": "function(k) { return k }", "initArgs": ["$k"]},
    *variants(
        ACCUMULATOR,
        [
            *(("init", 1), ("init", "$n"), ("init", {"$concat": ["1"]}), ("initArgs", 1)),
            *(("accumulateArgs", "$n"), ("accumulateArgs", ["$nope"]), ("accumulate", "throw 1")),
            *(("lang", "x"), ("lang", 1), ("x", 1), ("finalize", None)),
            *(("finalize", "function(state) {}"), ("finalize", "function(s) { return [s] }")),
        ],
    ),
]

JOB = {
    "map": "function() { emit(0, this.n) }",
    "reduce": "function(key, values) { return values }",
    "out": {"inline": 1},
}
OUTS = [
    *("", 1, {}, {"inline": 0}, {"inline": 1, "db": "x"}, {"merge": 1}, {"merge": "o", "db": 1}),
    *(
        {"merge": "o", "x": 1},
        {"reduce": "o", "nonAtomic": False},
        {"replace": "o", "sharded": True},
    ),
    *({"replace": "o", "db": "admin"}, {"merge": "o", "reduce": "o"}, "system.x"),
]
JOBS = variants(
    JOB,
    [
        *(("map", 1), ("map", "throw 1"), ("map", "emit(undefined, this)"), ("map", "1")),
        *(("map", "emit({a: 1}, {b: 1, _id: 2})"), ("map", "emit([1], NumberLong(1))")),
        *(
            ("reduce", "function() {}"),
            ("finalize", None),
            ("finalize", "function(k, v) { return v[0] }"),
        ),
        *(
            ("limit", 0),
            ("limit", 2),
            ("sort", {}),
            ("sort", {"n": -1}),
            ("scope", 1),
            ("jsMode", 1),
        ),
        *(("query", {"k": "a"}), ("query", {"$x": 1}), ("query", {"$where": "this.n > 2"})),
        *(("mapReduce", "absent"), ("verbose", True), ("x", 1)),
        *(("out", out) for out in OUTS),
    ],
)
SUMS = {
    "mapReduce": "c",
    "map": "function() { emit(this.k, this.n * factor) }",
    "reduce": "function(key, values) { return Array.sum(values) }",
    "finalize": "function(key, value) { return value + factor }",
    "scope": {"factor": 10},
}

STORED = [
    {"_id": "twice", "value": Code("function(n) { return 2 * n }")},
    {"_id": "four", "value": 4},
]

CASES = [
    script({"create": "v", "validator": {"$expr": {"$function": FUNCTION}}}),
    script(
        {"insert": "system.js", "documents": STORED},
        {"find": "c", "filter": {"$where": "twice(this.n) == four"}},
        {"mapReduce": "c", **JOB, "map": "emit(0, twice(this.n))"},
        documents=ROWS,
    ),
    *(
        function(
            "function(x) { return [typeof x, String(x), tojson(x), JSON.stringify(x), x] }", value
        )
        for value in VALUES
    ),
    *(function(f"function() {{ return {result} }}") for result in RESULTS),
    *(function(body) for body in BODIES),
    *(function(body, **STACKED) for body in FAILURES),
    *(
        function(f"function(o) {{ {edit}; return o }}", {"b": 1, "2": 2, "c": {"d": 1}, "e": [1]})
        for edit in EDITS
    ),
    *(
        expression({"$function": spec})
        for spec in (1, *variants(FUNCTION, [("args", 1), ("lang", "x")]))
    ),
    *(matching(ROWS, {"$where": source}) for source in WHERE),
    *(matching(ROWS, {"$where": source}, **STACKED) for source in ("n > 1", "(")),
    matching(ROWS, {"$or": [{"$where": "this.n == 1"}, {"n": 4}]}),
    matching(ROWS, {"$where": "this.o.p", "n": 9}),
    pipeline(ROWS, [{"$match": {"$where": "true"}}]),
    update(ROWS, {"$where": "this.n > 2"}, {"$set": {"x": 1}}, multi=True),
    *(
        pipeline(
            ROWS, [{"$group": {"_id": {"k": "$k"}, "r": {"$accumulator": spec}}}], unordered=True
        )
        for spec in ACCUMULATORS
    ),
    *(script({"mapReduce": "c", **job}, documents=ROWS, reads_only=True) for job in JOBS),
    *(
        script(
            {**SUMS, **options},
            {"find": "o", "sort": {"_id": 1}},
            documents=ROWS,
            others={"o": [{"_id": "a", "value": 1000, "x": 1}, {"_id": "z", "value": 1}]},
        )
        for options in (
            *(
                {"out": out}
                for out in ("o", {"merge": "o"}, {"reduce": "o"}, {"replace": "o", "db": DB})
            ),
            {"out": "o", "collation": {"locale": "en", "strength": 1}},
            {"out": "o", "mapReduce": "absent"},
        )
    ),
    script(
        {"create": "v", "viewOn": "c"},
        {"mapReduce": "v", **JOB},
        {"mapReduce": "c", **JOB, "out": "v"},
        documents=ROWS,
    ),
]

CASES += [
    function(body)
    for body in (
        *("{a: 1}", "// note\n1 + 1", "function(){return tojson(new Date(1000))}"),
        "function(){return ['a'.localeCompare('z'), bsonBinaryEqual({a: 1}, {a: 1})]}",
        "function(){return UUID('00112233445566778899aabbccddeeff')}",
        "function(){\n  var a = 1;\n  return a.b();\n}",
        *("function(){const x=1;x=2}", "function(a){return a[0]}", "function(){return UUID('x')}"),
    )
]
