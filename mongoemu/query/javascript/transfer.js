// Values from and to the JSON that `transfer.py` describes.

const DEEPEST = 150;
const DOCUMENT = Symbol("document");

/**
 * A document keeps the order of its fields, and unpacks each when it is first read. Until it is
 * changed, or hands out an object that could be, it goes back exactly as it came.
 */
const documentTraps = {
  get(document, name, receiver) {
    const place = document.names.indexOf(name);
    if (place >= 0) return readField(document, place);
    if (name === DOCUMENT) return document;
    return name === Symbol.toStringTag ? "BSON" : Reflect.get(Object.prototype, name, receiver);
  },
  set(document, name, value) {
    let place = document.names.indexOf(name);
    if (place < 0) place = document.names.push(name) - 1;
    document.values[place] = value;
    document.altered = true;
    return true;
  },
  deleteProperty(document, name) {
    const place = document.names.indexOf(name);
    if (place < 0) return true;
    for (const list of [document.names, document.packed, document.values]) list.splice(place, 1);
    document.altered = true;
    return true;
  },
  defineProperty: (document, name, { value }) => documentTraps.set(document, name, value),
  has: (document, name) => document.names.includes(name) || name in Object.prototype,
  ownKeys: (document) => [...new Set(document.names)],
  getOwnPropertyDescriptor(document, name) {
    const place = document.names.indexOf(name);
    if (place < 0) return undefined;
    const value = readField(document, place);
    return { value, writable: true, enumerable: true, configurable: true };
  },
};

function readField(document, place) {
  if (place in document.values) return document.values[place];
  const packed = document.packed[place];
  if (!Array.isArray(packed)) return packed;
  document.altered ||= packed[0] === "object" || packed[0] === "array";
  return document.values[place] = unpack(packed);
}

const unpackers = {
  undefined: () => undefined,
  double: Number,
  long: NumberLong,
  decimal: NumberDecimal,
  object: (names, packed) =>
    new Proxy({ names, packed, values: [], altered: false }, documentTraps),
  array: (items) => unpackAll(items.slice()),
  binData: HexData,
  objectId: ObjectId,
  date: (millis) => new Date(millis),
  regex: (pattern, options) => new RegExp(pattern, options),
  dbPointer: (namespace, digits) => DBPointer(namespace, ObjectId(digits)),
  javascript: (source) => compile(source),
  timestamp: Timestamp,
  minKey: MinKey,
  maxKey: MaxKey,
};

function unpack(packed) {
  return Array.isArray(packed) ? unpackers[packed[0]](packed[1], packed[2]) : packed;
}

/** In place. */
function unpackAll(items) {
  for (let place = 0; place < items.length; place++) {
    if (typeof items[place] === "object") items[place] = unpack(items[place]);
  }
  return items;
}

const patternOf = (regex) => regex.source.toWellFormed().replaceAll("\0", "\\0");

const packers = new Map([
  [Array, packArray],
  [Date, (date) => ["date", date.getTime() || 0]],
  [RegExp, (regex) => ["regex", patternOf(regex), `${regex.flags}`]],
  [NumberInt, (number) => number.value | 0],
  [NumberLong, (number) => ["long", `${exactLong(number)}`]],
  [NumberDecimal, (number) => ["decimal", number.text]],
  [ObjectId, (id) => ["objectId", id.str]],
  [Timestamp, ({ t, i }) => ["timestamp", t, i]],
  [BinData, ({ type, digits }) => ["binData", type, digits]],
  [DBPointer, ({ ns, id }) => ["dbPointer", `${ns}`.toWellFormed(), id.str]],
].map(([type, packer]) => [type.prototype, packer]));

function pack(value, depth = 0) {
  switch (typeof value) {
    case "boolean": return value;
    case "string": return value.toWellFormed();
    case "undefined": return ["undefined"];
    case "number": return value % 1 ? value : ["double", Object.is(value, -0) ? "-0" : `${value}`];
    case "function":
      if (value === MinKey) return ["minKey"];
      return value === MaxKey ? ["maxKey"] : ["javascript", `${value}`.toWellFormed()];
    case "object": break;
    default: throw new Unpackable(BAD_VALUE, "unable to get type");
  }
  if (value === null) return null;
  if (depth >= DEEPEST) {
    throw new Unpackable(17279,
      `Exceeded depth limit of ${DEEPEST} when converting js object to BSON. Do you have a cycle?`);
  }
  return (packers.get(Object.getPrototypeOf(value)) ?? packObject)(value, depth);
}

/** A refusal that comes after the script has ended, and so has no stack. */
class Unpackable extends Refusal {}

function packArray(array, depth) {
  const items = [];
  for (const index of Object.keys(array)) items.push(pack(array[index], depth + 1));
  return ["array", items];
}

function packObject(object, depth) {
  const document = object[DOCUMENT];
  if (document && !document.altered) return ["object", document.names, document.packed];
  let names = Object.keys(object);
  if (!depth && names.includes("_id")) names = ["_id", ...names.filter((name) => name !== "_id")];
  if (names.some((name) => name.includes("\0"))) {
    throw new Unpackable(16985,
      "JavaScript property (name) contains a null char which is not allowed in BSON. ");
  }
  const values = [];
  for (const name of names) {
    const value = object[name];
    const wasInt = Number.isInteger(document?.packed[document.names.indexOf(name)]);
    const isInt = typeof value === "number" && (value | 0) === value;
    values.push(wasInt && isInt ? value : pack(value, depth + 1));
  }
  return ["object", names.map((name) => name.toWellFormed()), values];
}
