// The BSON types that JavaScript lacks, as mongod's scripts know them.

/** Define a constructor that also works without `new`. */
function defineType(name, fields, methods) {
  const type = function (...values) {
    return Object.assign(Object.create(type.prototype), fields(...values));
  };
  Object.defineProperty(type, "name", { value: name });
  methods.tojson = methods.toString;
  for (const [key, member] of Object.entries(Object.getOwnPropertyDescriptors(methods))) {
    Object.defineProperty(type.prototype, key, { ...member, enumerable: false });
  }
  return type;
}

const NumberInt = defineType("NumberInt", (value = 0) => ({ value: Number(value) | 0 }), {
  valueOf() { return this.value; },
  toNumber() { return this.value; },
  toJSON() { return this.value; },
  toString() { return `NumberInt(${this.value})`; },
});

function exactLong(value = 0) {
  if (typeof value === "string" && !/^[-+]?\d+$/.test(value)) {
    throw new Refusal(BAD_VALUE, "could not convert string to long long");
  }
  if (value instanceof NumberLong) return value.value;
  if (value === null) return 0n;
  const whole = typeof value === "string" || Number.isInteger(+value) ? BigInt(value) : null;
  if (whole === null || BigInt.asIntN(64, whole) !== whole) {
    throw new Refusal(BAD_VALUE, "number passed to NumberLong must be representable as an int64_t");
  }
  return whole;
}

function longFields(value, top, bottom) {
  if (bottom === undefined) return { value: exactLong(value) };
  return { value: BigInt.asIntN(64, BigInt(top) << 32n | BigInt(bottom)) };
}

const NumberLong = defineType("NumberLong", longFields, {
  valueOf() { return Number(this.value); },
  toNumber() { return Number(this.value); },
  toJSON() { return { $numberLong: `${this.value}` }; },
  toString() {
    const small = -(2 ** 31) < this.value && this.value < 2 ** 31;
    return small ? `NumberLong(${this.value})` : `NumberLong("${this.value}")`;
  },
  compare(other) { return Math.sign(Number(this.value - other.value)); },
  get floatApprox() { return Number(this.value); },
  get top() { return Number(BigInt.asUintN(32, this.value >> 32n)); },
  get bottom() { return Number(BigInt.asUintN(32, this.value)); },
  get exactValueString() { return `${this.value}`; },
});

function decimalText(value = "0") {
  if (value instanceof NumberDecimal) return value.text;
  if (value instanceof NumberInt || value instanceof NumberLong) return `${value.value}`;
  if (typeof value === "number") return value ? value.toPrecision(15) : `${value}`;
  if (typeof value !== "string") throw new Refusal(BAD_VALUE, "Unable to write Decimal128 value.");
  if (/^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,6})?|inf(inity)?|nan)$/i.test(value)) return `${value}`;
  throw new Refusal(BAD_VALUE, "Input is not a valid Decimal128 value.");
}

const NumberDecimal = defineType("NumberDecimal", (value) => ({ text: decimalText(value) }), {
  toJSON() { return { $numberDecimal: this.text }; },
  toString() { return `NumberDecimal("${this.text}")`; },
});

const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
const fromHex = (digits) => (digits.match(/../g) ?? []).map((pair) => parseInt(pair, 16));
const randomHex = (count) => toHex(Array.from({ length: count }, () => Math.random() * 256 | 0));

function objectIdDigits(value) {
  if (value === undefined) return Math.floor(Date.now() / 1000).toString(16) + randomHex(8);
  const digits = value instanceof ObjectId ? value.str : `${value}`;
  if (digits.length !== 24) throw new Refusal(10448, "invalid object id: length");
  if (/[^0-9a-f]/i.test(digits)) throw new Refusal(10430, "invalid object id: not hex");
  return digits.toLowerCase();
}

const ObjectId = defineType("ObjectId", (value) => ({ str: objectIdDigits(value) }), {
  valueOf() { return this.str; },
  toJSON() { return { $oid: this.str }; },
  toString() { return `ObjectId("${this.str}")`; },
  equals(other) { return this.str === other.str; },
  getTimestamp() { return new Date(parseInt(this.str.slice(0, 8), 16) * 1000); },
  isObjectId: true,
});

ObjectId.fromDate = (date) =>
  ObjectId(Math.floor(date / 1000).toString(16).padStart(8, "0").padEnd(24, "0"));

function timestampPart(name, value) {
  const refuse = (need) => new Refusal(BAD_VALUE, `Timestamp ${name} must be ${need}`);
  if (typeof value !== "number") throw refuse("a number");
  if (value >= 0 && value < 2 ** 32) return value >>> 0;
  throw refuse(`non-negative and not greater than 4294967295, got ${value}`);
}

function timestampFields(...parts) {
  if (!parts.length) return { t: 0, i: 0 };
  if (parts.length !== 2) throw new Refusal(BAD_VALUE, "Timestamp needs 0 or 2 arguments");
  return { t: timestampPart("time (seconds)", parts[0]), i: timestampPart("increment", parts[1]) };
}

const Timestamp = defineType("Timestamp", timestampFields, {
  getTime() { return this.t; },
  getInc() { return this.i; },
  toJSON() { return { $timestamp: { t: this.t, i: this.i } }; },
  toString() { return `Timestamp(${this.t}, ${this.i})`; },
});

function binaryFields(type, base64) {
  if (base64 === undefined) {
    throw new Refusal(BAD_VALUE, "BinData takes 2 arguments -- BinData(subtype,data)");
  }
  if (!(type >= 0 && type < 256)) {
    throw new Refusal(BAD_VALUE, "BinData subtype must be a Number between 0 and 255 inclusive");
  }
  if (base64.length % 4 || /[^a-z0-9+/=]/i.test(base64)) throw new Refusal(10270, "invalid base64");
  return { type, digits: toHex(Array.from(atob(base64), (c) => c.charCodeAt(0))) };
}

const BinData = defineType("BinData", binaryFields, {
  hex() { return this.digits; },
  base64() { return btoa(fromHex(this.digits).map((b) => String.fromCharCode(b)).join("")); },
  subtype() { return this.type; },
  length() { return this.len; },
  get len() { return this.digits.length / 2; },
  toJSON() { return { $binary: this.base64(), $type: toHex([this.type]) }; },
  toString() {
    if (this.type !== 4) return `BinData(${this.type},"${this.base64()}")`;
    return `UUID("${this.digits.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-")}")`;
  },
});

function HexData(type, digits) {
  if (!/^([0-9a-f]{2})*$/i.test(digits)) {
    throw new Refusal(BAD_VALUE, "Invalid hex character in string");
  }
  return Object.assign(BinData(type, ""), { digits: digits.toLowerCase() });
}

function UUID(text = `${randomHex(6)}-4${randomHex(2).slice(1)}a${randomHex(8).slice(1)}`) {
  const digits = text.replaceAll("-", "");
  if (digits.length !== 32) throw new Refusal(207, `Invalid UUID string: ${text}`);
  return HexData(digits === text ? 3 : 4, digits); // without dashes it is of the old subtype
}

function MD5(digits) {
  if (digits.length !== 32) throw new Refusal(BAD_VALUE, "MD5 string must have 32 characters");
  return HexData(5, digits);
}

function Code(code, scope) {
  return scope === undefined ? { code } : { code, scope };
}

const DBPointer = defineType("DBPointer", (ns, id) => ({ ns, id }), {
  toString() { return `DBPointer("${this.ns}", ${this.id.toString()})`; },
});

function DBRef($ref, $id, $db) {
  return $db === undefined ? { $ref, $id } : { $ref, $id, $db };
}

/** Each is its own only value, whether it is called or not. */
function extremeKey(name, field) {
  const key = function () { return key; };
  return Object.assign(key, {
    toJSON: () => ({ [field]: 1 }),
    tojson: () => `{ "${field}" : 1 }`,
    toString: () => `[object ${name}]`,
  });
}

const MinKey = extremeKey("MinKey", "$minKey");
const MaxKey = extremeKey("MaxKey", "$maxKey");

function ISODate(text) {
  if (text === undefined) return new Date();
  const day = /(\d{4})-?(\d\d)-?(\d\d)/.source;
  const time = /[T ](\d\d)(?::?(\d\d)(?::?(\d\d(?:\.\d+)?))?)?(?:Z|([+-])(\d\d):?(\d\d)?)?/.source;
  const parts = new RegExp(`^${day}(?:${time})?$`).exec(text);
  if (!parts) throw new Error(`invalid ISO date: ${text}`);
  const [, year, month, date, hour = 0, minute = 0, second = 0] = parts;
  const [sign, hours = 0, minutes = 0] = parts.slice(7);
  const offset = (sign === "-" ? -1 : 1) * (hours * 60 + Number(minutes));
  const midnight = new Date(0).setUTCFullYear(year, month - 1, date);
  return new Date(midnight + (hour * 60 + (minute - offset)) * 60000 + Math.round(second * 1000));
}

for (const [type, packer] of [
  [NumberInt, (number) => number.value | 0],
  [NumberLong, (number) => ["long", `${exactLong(number)}`]],
  [NumberDecimal, (number) => ["decimal", number.text]],
  [ObjectId, (id) => ["objectId", id.str]],
  [Timestamp, ({ t, i }) => ["timestamp", t, i]],
  [BinData, ({ type, digits }) => ["binData", type, digits]],
  [DBPointer, ({ ns, id }) => ["dbPointer", `${ns}`.toWellFormed(), id.str]],
]) {
  packers.set(type.prototype, packer);
}
