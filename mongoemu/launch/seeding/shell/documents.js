// A script's values as mongosh's driver stores them, in the form of query/javascript/transfer.py.

const DEEPEST = 200;
const HANDLE = Symbol("what a script calls a database or a collection");

function pack(value, depth = 0) {
  if (value === undefined || value === null) return null;
  switch (typeof value) {
    case "boolean": return value;
    case "string": return value.toWellFormed();
    case "number": return Object.is(value | 0, value) ? value : packDouble(value);
    case "bigint": return Long(value)[PACKED];
    case "symbol": refuse("a symbol in a document");
  }
  if (value[HANDLE]) stop(`${value[HANDLE]} is a database or a collection, and cannot be stored`);
  if (depth > DEEPEST) stop("the document is nested too deeply, or contains itself");
  if (typeof value.toBSON === "function") return pack(value.toBSON(), depth + 1);
  if (typeof value === "function") refuse("a function in a document");
  const packed = value[PACKED];
  if (packed !== undefined) return packed;
  if (Array.isArray(value)) return ["array", Array.from(value, (item) => pack(item, depth + 1))];
  if (value instanceof Date) return ["date", value.getTime() || 0];
  if (value instanceof RegExp) return packRegex(value);
  if (value instanceof Uint8Array) return ["binData", 0, hexOf(value)];
  if (value instanceof Promise) stop("a promise cannot be stored; `await` it");
  if (value._bsontype !== undefined) stop("a document cannot have the field _bsontype");
  const fields = value instanceof Map ? [...value] : Object.entries(value);
  return [
    "object",
    fields.map(([name]) => checked("a field's name", name, /^[^\0]*$/).toWellFormed()),
    fields.map(([, item]) => pack(item, depth + 1)),
  ];
}

/** The driver keeps three flags, and writes `g` as `s`. */
function packRegex({ source, ignoreCase, multiline, global }) {
  const options = (ignoreCase ? "i" : "") + (multiline ? "m" : "") + (global ? "s" : "");
  return ["regex", checked("a regular expression", source, /^[^\0]*$/).toWellFormed(), options];
}

/** For messages and `print`. It is close to what mongosh prints, and is never stored. */
function shown(value, depth = 0) {
  if (typeof value === "string") return stringify(value);
  if (Object(value) !== value) return String(value);
  if (value[HANDLE]) return value.getName();
  if (value instanceof Error || value instanceof RegExp) return String(value);
  if (typeof value === "function") return "[Function]";
  if (value instanceof Date) return `ISODate(${stringify(value)})`;
  if (value instanceof Long) return `Long("${value}")`;
  if (value._bsontype) return `${value._bsontype}(${stringify(value)})`;
  if (depth > 6) return "...";
  if (Array.isArray(value)) return `[ ${value.map((item) => shown(item, depth + 1)).join(", ")} ]`;
  const fields = Object.entries(value).map(([name, item]) => `${name}: ${shown(item, depth + 1)}`);
  return `{ ${fields.join(", ")} }`;
}
