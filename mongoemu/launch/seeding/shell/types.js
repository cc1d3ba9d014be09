// mongosh's BSON types. Methods that are not built here are refused, as are ambiguous arguments.

const PACKED = Symbol("the value in the form of query/javascript/transfer.py");
const holding = (...packed) => ({ [PACKED]: packed });

/** A constructor that also works without `new`. `make` gives an instance's fields. */
function defineType(name, make, members, lacking = "") {
  const type = function (...values) {
    return Object.assign(Object.create(type.prototype), make(...values));
  };
  Object.defineProperty(type, "name", { value: name });
  define(define(type.prototype, members), { _bsontype: name });
  refuseMembers(type.prototype, name, `inspect toExtendedJSON ${lacking}`);
  return type;
}

/** Another of mongosh's constructors for the same type, such as `NumberLong` for `Long`. */
function alias(type, make) {
  const constructor = function (...values) { return make(...values); };
  return Object.assign(constructor, { prototype: type.prototype });
}

function checked(call, value, form) {
  const isText = typeof value === "string" && form.test(value);
  return isText ? value : stop(`${call} cannot take ${shown(value)}`);
}

const hex = (number, length) => number.toString(16).padStart(length, "0");
const hexOf = (bytes) => Array.from(bytes, (byte) => hex(byte, 2)).join("");

const Int32 = defineType("Int32", (value) => ({ value: +value | 0 }), {
  valueOf() { return this.value; },
  toJSON() { return this.value; },
  toString(radix) { return this.value.toString(radix); },
  get [PACKED]() { return this.value | 0; },
});

const Double = defineType("Double", (value) => ({ value: +value }), {
  valueOf() { return this.value; },
  toJSON() { return this.value; },
  toString(radix) { return this.value.toString(radix); },
  get [PACKED]() { return packDouble(this.value); },
});

const packDouble = (number) => ["double", Object.is(number, -0) ? "-0" : `${number}`];

function longFields(low = 0, high = 0, unsigned = false) {
  if (unsigned || high === true) refuse("an unsigned Long");
  if (typeof low === "string") low = BigInt(checked("Long", low, /^-?\d+$/));
  if (typeof low !== "bigint") return { high: high | 0, low: low | 0, unsigned: false };
  if (BigInt.asIntN(64, low) !== low) stop(`${low} does not fit in a Long`);
  return longFields(Number(BigInt.asIntN(32, low)), Number(low >> 32n));
}

const LONG_ARITHMETIC = `
  add and compare comp divide div eq eqz ge getHighBits getHighBitsUnsigned getLowBits
  getLowBitsUnsigned getNumBitsAbs greaterThan greaterThanOrEqual gt gte isEven isNegative isOdd
  isPositive isZero le lessThan lessThanOrEqual lt lte mod modulo mul multiply ne neg negate neq not
  notEquals or rem shiftLeft shiftRight shiftRightUnsigned shl shr shr_u shru sub subtract toBytes
  toBytesBE toBytesLE toInt toSigned toUnsigned xor equals`;

const Long = defineType("Long", longFields, {
  toBigInt() { return BigInt(this.high) << 32n | BigInt(this.low >>> 0); },
  toNumber() { return Number(this.toBigInt()); },
  toString(radix) { return this.toBigInt().toString(radix); },
  get [PACKED]() { return ["long", `${this}`]; },
}, LONG_ARITHMETIC);

define(Long, {
  fromString: (text, ...more) => (more.length ? refuse("a Long's radix") : Long(`${text}`)),
  fromNumber(number) {
    if (Math.abs(number) >= 2 ** 63) return Long(number > 0 ? 2n ** 63n - 1n : -(2n ** 63n));
    return Long(BigInt(Math.trunc(number) || 0));
  },
});

/** The text that the value prints as (IEEE 754's "to-scientific-string"). It is never rounded. */
function decimalText(given) {
  const form = /^([-+]?)(?:(inf|infinity)|(nan)|(?=\.?\d)(\d*)\.?(\d*)(?:e([-+]?\d+))?)$/i;
  const [, sign, infinity, nan, whole, fraction, power = 0] =
    form.exec(checked("Decimal128", given, form));
  const minus = sign === "-" ? "-" : "";
  if (infinity || nan) return nan ? "NaN" : `${minus}Infinity`;
  const digits = `${BigInt(whole + fraction)}`, exponent = power - fraction.length;
  if (digits.length > 34 || exponent < -6176 || exponent > 6111) {
    stop(`${given} does not fit in a Decimal128`);
  }
  const scientific = exponent + digits.length - 1;
  if (exponent > 0 || scientific < -6) {
    const mantissa = digits.replace(/^\d(?=\d)/, "$&.");
    return `${minus}${mantissa}E${scientific < 0 ? "" : "+"}${scientific}`;
  }
  const padded = digits.padStart(1 - exponent, "0");
  return minus + (exponent ? `${padded.slice(0, exponent)}.${padded.slice(exponent)}` : digits);
}

const Decimal128 = defineType("Decimal128", (text) => holding("decimal", decimalText(text)), {
  toString() { return this[PACKED][1]; },
  toJSON() { return { $numberDecimal: `${this}` }; },
}, "bytes");

// As in a driver, ids rise within a script: the time, five random bytes, and a counter.
let idsMade = parseInt(given.random.slice(10), 16) >> 1;

function objectIdDigits(value) {
  if (value instanceof ObjectId) return `${value}`;
  if (value !== undefined && typeof value !== "number") {
    return checked("ObjectId", value, /^[0-9a-f]{24}$/i).toLowerCase();
  }
  const seconds = (value ?? Date.now() / 1000) >>> 0;
  return hex(seconds, 8) + given.random.slice(0, 10) + hex(idsMade++ % 2 ** 24, 6);
}

const ObjectId = defineType("ObjectId", (value) => holding("objectId", objectIdDigits(value)), {
  toHexString() { return this[PACKED][1]; },
  toJSON() { return this.toHexString(); },
  toString(encoding = "hex") {
    return encoding === "hex" ? this.toHexString() : refuse(`an ObjectId as ${encoding}`);
  },
  equals(other) {
    return (other instanceof ObjectId || typeof other === "string")
      && `${other}`.toLowerCase() === `${this}`;
  },
  getTimestamp() { return new Date(parseInt(`${this}`.slice(0, 8), 16) * 1000); },
}, "id buffer");

function timestampFields(t = 0, i = 0) {
  if (t instanceof Object) ({ t, i } = t);
  for (const part of [t, i]) if (part >>> 0 !== part) stop(`Timestamp cannot take ${shown(part)}`);
  return { high: t | 0, low: i | 0, unsigned: true };
}

const Timestamp = defineType("Timestamp", timestampFields, {
  get t() { return this.high >>> 0; },
  get i() { return this.low >>> 0; },
  toString() { return `${BigInt(this.t) << 32n | BigInt(this.i)}`; },
  toJSON() { return { $timestamp: `${this}` }; },
  get [PACKED]() { return ["timestamp", this.t, this.i]; },
}, `${LONG_ARITHMETIC} toBigInt toNumber`);

const Binary = defineType("Binary", () => ({}), {
  get sub_type() { return this[PACKED][1]; },
  length() { return this[PACKED][2].length / 2; },
  toJSON() { return btoa(unescape(this[PACKED][2].replace(/../g, "%$&"))); },
  toString(encoding) {
    if (encoding === "hex") return this[PACKED][2];
    if (encoding === "base64") return this.toJSON();
    if (encoding !== undefined && encoding !== "utf8") refuse(`binary data as ${encoding}`);
    if (this.sub_type === 4) stop('mongosh turns a UUID into garbled text; use toString("hex")');
    return decodeURIComponent(this[PACKED][2].replace(/../g, "%$&"));
  },
}, "buffer position put read toBits toFloat32Array toInt8Array toPackedBits toUUID value write");

function binary(subtype, digits) {
  if ((subtype & 255) !== subtype) stop(`a binary subtype cannot be ${shown(subtype)}`);
  if (subtype === 2 || subtype === 9) refuse(`binary data of subtype ${subtype}`);
  checked("HexData", digits, /^([0-9a-f]{2})*$/i);
  return Object.assign(Binary(), holding("binData", subtype, digits.toLowerCase()));
}

const randomUuid = () => "xxxxxxxxxxxx4xxxyxxxxxxxxxxxxxxx".replace(/[xy]/g, (place) =>
  hex(place === "x" ? Math.random() * 16 | 0 : Math.random() * 4 | 8, 1));

const MinKey = defineType("MinKey", () => holding("minKey"), {});
const MaxKey = defineType("MaxKey", () => holding("maxKey"), {});

const Code = defineType("Code", (code = "", scope = null) => (
  scope ? refuse("Code with a scope") : { code: `${code}`, scope }
), {
  toJSON() { return { code: this.code }; },
  get [PACKED]() { return ["javascript", this.code]; },
});

const DBRef = defineType("DBRef", (collection, oid, db, fields) => {
  if (fields || oid === undefined) refuse("a DBRef with more fields, or no id,");
  return { collection: checked("DBRef", collection, /^[^.]+$/), oid, db, fields: {} };
}, {
  toJSON() { return { $ref: this.collection, $id: this.oid, ...this.db && { $db: this.db } }; },
  get [PACKED]() { return pack(this.toJSON()); },
}, "namespace");

/** The text of a string, a number, or a value of one of these types. */
function numberText(call, value, ...types) {
  const isPlain = typeof value === "string" || typeof value === "number";
  const fits = isPlain || types.some((type) => value instanceof type);
  return fits ? `${value}` : stop(`${call} cannot take ${shown(value)}`);
}

define(MinKey, { toBSON: MinKey });
define(MaxKey, { toBSON: MaxKey });
define(Decimal128, { fromString: Decimal128 });
define(ObjectId, { createFromHexString: (text) => ObjectId(`${text}`) });
refuseMembers(ObjectId, "ObjectId", "createFromBase64 createFromTime generate isValid");
refuseMembers(Decimal128, "Decimal128", "fromStringWithRounding");
refuseMembers(Double, "Double", "fromString");
refuseMembers(Int32, "Int32", "fromString");
refuseMembers(Timestamp, "Timestamp", "fromBits fromInt fromNumber fromString MAX_VALUE");
refuseMembers(Long, "Long", `fromBigInt fromBits fromBytes fromBytesBE fromBytesLE fromInt
  fromStringStrict fromValue isLong MAX_UNSIGNED_VALUE MAX_VALUE MIN_VALUE NEG_ONE ONE UONE UZERO
  ZERO`);

define(globalThis, {
  Code, DBRef, Decimal128, Double, Int32, ISODate, Long, MaxKey, MinKey, ObjectId, Timestamp,
  Binary: unsupported("Binary"),
  NumberInt: alias(Int32, (value) => (
    Int32(parseInt(numberText("NumberInt", value ?? 0, Long, Int32), 10))
  )),
  NumberLong: alias(Long, (value) => {
    if (typeof value === "number") return Long.fromNumber(value);
    return Long(numberText("NumberLong", value ?? 0, Long, Int32));
  }),
  NumberDecimal: alias(Decimal128, (value = 0) => (
    Decimal128(numberText("NumberDecimal", value, Long, Int32, Decimal128))
  )),
  HexData: alias(Binary, binary),
  MD5: alias(Binary, (digits) => binary(5, digits)),
  UUID: alias(Binary, (text = randomUuid()) => (
    binary(4, checked("UUID", text, /^(-?[0-9a-f]){32}$/i).replaceAll("-", ""))
  )),
  BinData: alias(Binary, (subtype, text) => {
    const bytes = atob(checked("BinData", text, /^[a-z0-9+/]*={0,2}$/i));
    return binary(subtype, hexOf(Array.from(bytes, (byte) => byte.charCodeAt(0))));
  }),
});
