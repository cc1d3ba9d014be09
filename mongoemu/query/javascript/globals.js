// What mongod adds to JavaScript's own objects, and the names of its globals.

/** They come from `types.js` and `library.js`, which are compiled only if a script needs one. */
const LIBRARY_NAMES = `
  BinData Code DBPointer DBRef HexData ISODate MD5 MaxKey MinKey NumberDecimal NumberInt NumberLong
  ObjectId Timestamp UUID assert bsonBinaryEqual bsonObjToArray doassert gc hex_md5 isNumber
  isObject isString print printjson printjsononeline sleep sortDoc tojson tojsonObject
  tojsononeline
`.trim().split(/\s+/);

let loaded, sleptMillis = 0;

const library = () =>
  loaded ??= eval(`${LIBRARY_SOURCE}; ({${LIBRARY_NAMES.join()}, describe, packedSize})`);

for (const name of LIBRARY_NAMES) {
  const set = (value) => Object.defineProperty(globalThis, name, { value, writable: true })[name];
  const get = () => set(library()[name]);
  Object.defineProperty(globalThis, name, { get, set, configurable: true });
}

function addMethods(target, methods) {
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

addMethods(Array, {
  sum: (values) => (values.length ? values.reduce((total, value) => total + value) : null),
  avg: (values) => (values.length ? Array.sum(values) / values.length : null),
  stdDev(values) {
    const mean = Array.avg(values);
    return Math.sqrt(Array.avg(values.map((value) => (value - mean) ** 2)) ?? NaN);
  },
  tojson: (values, indent, oneLine = false) => library().tojson(values, indent, oneLine),
  contains: (values, wanted) => values.some((value) => value == wanted),
  shuffle(values) {
    for (let end = values.length; end > 1; end--) {
      values.push(...values.splice(Math.random() * end, 1));
    }
    return values;
  },
  unique: (values) => values.filter((value, at) => !Array.contains(values.slice(0, at), value)),
});

addMethods(Object, {
  extend: (target, source) => Object.assign(target, source),
  merge: (first, second) => ({ ...first, ...second }),
  keySet: Object.keys,
  bsonsize: (object) => (object === null ? 0 : library().packedSize(pack(object))),
});

// mongod's engine has no Unicode library.
delete String.prototype.normalize;

addMethods(String.prototype, {
  localeCompare(other) {
    const [left, right] = [`${this}`, `${other}`];
    let at = 0;
    while (at < left.length && left[at] === right[at]) at++;
    return left.charCodeAt(at) - right.charCodeAt(at) || left.length - right.length;
  },
  ltrim: String.prototype.trimStart,
  rtrim: String.prototype.trimEnd,
  pad(length, right, fill = " ") { return this[right ? "padEnd" : "padStart"](length, fill); },
});

addMethods(Number.prototype, {
  toPercentStr() { return `${(this * 100).toFixed(2)}%`; },
  zeroPad(length) { return `${this}`.padStart(length, "0"); },
});

addMethods(RegExp.prototype, {
  toJSON() { return { $regex: this.source, $options: this.flags }; },
  tojson: RegExp.prototype.toString,
});

// Scripts see UTC wherever the server runs, as in mongod's container.
for (const unit of "FullYear Month Date Day Hours Minutes Seconds Milliseconds".split(" ")) {
  for (const verb of unit === "Day" ? ["get"] : ["get", "set"]) {
    addMethods(Date.prototype, { [verb + unit]: Date.prototype[`${verb}UTC${unit}`] });
  }
}

const shortISO = (date) => date.toISOString().replace(/^\+?(-?)0*(?=\d{4})|\.000/g, "$1");

addMethods(Date.prototype, {
  getTimezoneOffset: () => 0,
  tojson() { return `ISODate("${shortISO(this)}")`; },
  toDateString() { return this.toString().replace(/ \d+:.*/, ""); },
  toTimeString() { return this.toString().replace(/.* (?=\d+:)/, ""); },
  toString() {
    return this.toUTCString().replace(/(\w+), (\d+) (\w+) (.*)/, "$1 $3 $2 $4+0000 (UTC)");
  },
});

const HAS_ZONE = /^[-+\d]+$|(?:Z|GMT|UTC?|[ECMP][SD]T)\b|:\d\d(?:\.\d+)? ?[-+]\d/;
const PlainDate = Date, parseDate = Date.parse;

Date.parse = (text) =>
  parseDate(HAS_ZONE.test(text) ? text : text + (/\dT/.test(text) ? "Z" : " UTC"));

globalThis.Date = Date.prototype.constructor = new Proxy(PlainDate, {
  apply: () => new PlainDate().toString(),
  construct(_, values, target) {
    if (values.length > 1) values = [Date.UTC(...values)];
    else if (typeof values[0] === "string") values = [Date.parse(values[0])];
    return Reflect.construct(PlainDate, values, target);
  },
});
