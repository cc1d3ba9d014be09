// The functions that mongod adds to JavaScript's own.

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
  if (typeof text !== "string") {
    throw new Refusal(10261, "hex_md5 takes a single string argument -- hex_md5(string)");
  }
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

function doassert(message) {
  throw new Error(message);
}

function assert(holds, message = "") {
  if (!holds) doassert(`assert failed : ${message}`);
}

for (const [name, holds] of Object.entries({
  eq: (left, right) => left == right || tojson(left) === tojson(right),
  neq: (left, right) => left != right && tojson(left) !== tojson(right),
  lt: (left, right) => left < right,
  lte: (left, right) => left <= right,
  gt: (left, right) => left > right,
  gte: (left, right) => left >= right,
})) {
  assert[name] = (left, right, message) => assert(holds(left, right), message);
}

function sleep(millis) {
  if (typeof millis !== "number") {
    throw new Refusal(16259, "sleep takes a single numeric argument -- sleep(milliseconds)");
  }
  sleptMillis += millis > 0 ? millis : 0;
}

function sortDoc(value) {
  if (Array.isArray(value)) return value.map(sortDoc);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.keys(value).sort().map((name) => [name, sortDoc(value[name])]));
}

const bsonBinaryEqual = (left, right) => stringify(pack(left)) === stringify(pack(right));
const bsonObjToArray = Object.values;
const tojsonObject = (value, indent, oneLine = false) => tojson(value, indent, oneLine);
const tojsononeline = (value) => tojson(value, " ", true);
const isNumber = (value) => typeof value === "number";
const isObject = (value) => typeof value === "object";
const isString = (value) => typeof value === "string";

// mongod prints to its log, which never holds users' text here. Garbage is collected unasked.
const print = () => {}, printjson = print, printjsononeline = print, gc = print;
