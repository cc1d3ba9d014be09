// The functions that mongod adds to JavaScript's own.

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
  contains: (values, wanted) => values.some((value) => value == wanted),
  unique: (values) => values.filter((value, at) => !Array.contains(values.slice(0, at), value)),
});

const utf8Length = (text) => unescape(encodeURIComponent(text)).length;

const fieldsSize = (names, values) =>
  values.reduce((size, value, at) => size + utf8Length(names[at]) + 2 + packedSize(value), 5);

const packedSizes = {
  object: fieldsSize,
  array: (items) => fieldsSize(Object.keys(items), items),
  binData: (type, digits) => 5 + digits.length / 2,
  regex: (pattern, options) => utf8Length(pattern + options) + 2,
  javascript: (source) => packedSize(source),
  dbPointer: (namespace) => packedSize(namespace) + 12,
  double: 8, long: 8, date: 8, timestamp: 8, objectId: 12, decimal: 16,
};

/** The bytes that a packed value takes in BSON. */
function packedSize(packed) {
  if (typeof packed === "string") return utf8Length(packed) + 5;
  if (!Array.isArray(packed)) return { number: packed % 1 ? 8 : 4, boolean: 1 }[typeof packed] ?? 0;
  const size = packedSizes[packed[0]] ?? 0;
  return typeof size === "function" ? size(packed[1], packed[2]) : size;
}

addMethods(Object, {
  extend: (target, source) => Object.assign(target, source),
  merge: (first, second) => ({ ...first, ...second }),
  keySet: Object.keys,
  bsonsize: (object) => (object === null ? 0 : packedSize(pack(object))),
});

addMethods(String.prototype, {
  ltrim: String.prototype.trimStart,
  rtrim: String.prototype.trimEnd,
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

addMethods(Date.prototype, {
  getTimezoneOffset: () => 0,
  tojson() { return `ISODate("${this.toISOString().replace(/^\+?(-?)0*(?=\d{4})/, "$1")}")`; },
  toString() {
    return this.toUTCString().replace(/(\w+), (\d+) (\w+) (.*)/, "$1 $3 $2 $4+0000 (UTC)");
  },
});

/** Text on one line if that is short, and otherwise with a line for each member. */
function tojson(value, indent = "", oneLine = undefined) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value?.tojson === "function") return value.tojson();
  if (value === null || typeof value !== "object") return String(value);
  const isArray = Array.isArray(value);
  const members = Object.keys(value).map((name) =>
    (isArray ? "" : `"${name}" : `) + tojson(value[name], `${indent}\t`, oneLine ?? false));
  const [open, close] = isArray ? "[]" : "{}";
  if (!members.length && (isArray || oneLine !== false)) return `${open} ${close}`;
  if (oneLine) return `${open} ${members.join(", ")} ${close}`;
  const text = `${open}\n${indent}\t${members.join(`,\n${indent}\t`)}\n${indent}${close}`;
  const short = oneLine === undefined && (text.length < 80 || indent);
  return short ? text.replace(/[\t\n]+/g, " ") : text;
}

function hex_md5(text) {
  const bytes = Array.from(unescape(encodeURIComponent(text)), (c) => c.charCodeAt(0));
  const padded = new Uint8Array((((bytes.length + 8) >> 6) + 1) << 6);
  padded.set([...bytes, 0x80]);
  const words = new DataView(padded.buffer);
  words.setBigUint64(padded.length - 8, BigInt(bytes.length * 8), true);
  const shifts = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21];
  const state = new Int32Array([0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476]);
  for (let block = 0; block < padded.length; block += 64) {
    let [a, b, c, d] = state;
    for (let step = 0; step < 64; step++) {
      const round = step >> 4;
      const mixed = [b & c | ~b & d, d & b | ~d & c, b ^ c ^ d, c ^ (b | ~d)][round];
      const word = [step, 5 * step + 1, 3 * step + 5, 7 * step][round] & 15;
      const sine = Math.floor(Math.abs(Math.sin(step + 1)) * 2 ** 32);
      const sum = (a + mixed + sine + words.getInt32(block + 4 * word, true)) | 0;
      const shift = shifts[4 * round + (step & 3)];
      [a, b, c, d] = [d, (b + (sum << shift | sum >>> 32 - shift)) | 0, b, c];
    }
    [a, b, c, d].forEach((part, place) => { state[place] += part; });
  }
  return toHex(new Uint8Array(state.buffer));
}

function assert(holds, message = "") {
  if (!holds) throw new Error(`assert failed : ${message}`);
}

assert.eq = (left, right, message) => assert(tojson(left) === tojson(right), message);
assert.neq = (left, right, message) => assert(tojson(left) !== tojson(right), message);

let sleptMillis = 0;

Object.assign(globalThis, {
  assert,
  hex_md5,
  tojson,
  tojsononeline: (value) => tojson(value, " ", true),
  isNumber: (value) => typeof value === "number",
  isObject: (value) => typeof value === "object",
  isString: (value) => typeof value === "string",
  sleep(millis) { sleptMillis += Math.max(0, Number(millis) || 0); },
  // mongod writes these to its log, which never holds users' text here.
  print() {},
  printjson() {},
  printjsononeline() {},
});
