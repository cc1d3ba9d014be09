// Values from and to the JSON that `transfer.py` describes.

const DEEPEST = 150;
const DOCUMENT = Symbol("document");
const BAD_VALUE = 2;

/** An error that reaches the client under its own code. */
class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** A refusal that comes after the script has ended, and so has no stack. */
class Unpackable extends Refusal {}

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
  long: (text) => library().NumberLong(text),
  decimal: (text) => library().NumberDecimal(text),
  object: (names, packed) =>
    new Proxy({ names, packed, values: [], altered: false }, documentTraps),
  array: (items) => unpackAll(items.slice()),
  binData: (type, digits) => library().HexData(type, digits),
  objectId: (digits) => library().ObjectId(digits),
  date: (millis) => new PlainDate(millis),
  regex: (pattern, options) => new RegExp(pattern, options),
  dbPointer: (namespace, digits) => library().DBPointer(namespace, unpackers.objectId(digits)),
  javascript: (source) => compile(source),
  timestamp: (time, increment) => library().Timestamp(time, increment),
  minKey: () => library().MinKey,
  maxKey: () => library().MaxKey,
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

/** By prototype. `types.js` adds its own. */
const packers = new Map([
  [Array.prototype, packArray],
  [Date.prototype, (date) => ["date", date.getTime() || 0]],
  [RegExp.prototype, (regex) => ["regex", patternOf(regex), `${regex.flags}`]],
]);

function pack(value, depth = 0) {
  switch (typeof value) {
    case "boolean": return value;
    case "string": return value.toWellFormed();
    case "undefined": return ["undefined"];
    case "number": return value % 1 ? value : ["double", Object.is(value, -0) ? "-0" : `${value}`];
    case "function":
      if (value === loaded?.MinKey) return ["minKey"];
      return value === loaded?.MaxKey ? ["maxKey"] : ["javascript", `${value}`.toWellFormed()];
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

function packArray(array, depth) {
  const items = [];
  for (const index of Object.keys(array)) items.push(pack(array[index], depth + 1));
  return ["array", items];
}

function packObject(object, depth) {
  const document = object[DOCUMENT];
  if (document && !document.altered) return ["object", document.names, document.packed];
  let names = Object.keys(object);
  if (!depth && names.indexOf("_id") > 0) names = ["_id", ...names.filter((n) => n !== "_id")];
  const values = [];
  for (let place = 0; place < names.length; place++) {
    const name = names[place], value = object[name];
    if (name.includes("\0")) {
      throw new Unpackable(16985,
        "JavaScript property (name) contains a null char which is not allowed in BSON. ");
    }
    const staysInt = document && typeof value === "number" && (value | 0) === value
      && Number.isInteger(document.packed[document.names.indexOf(name)]);
    values[place] = staysInt ? value : pack(value, depth + 1);
    names[place] = name.toWellFormed();
  }
  return ["object", names, values];
}
