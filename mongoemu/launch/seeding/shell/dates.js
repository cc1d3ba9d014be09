// Dates as mongosh has them in the official image: local time is UTC, and V8's rules read text.

const EngineDate = Date;
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const TIME = /(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:\.(?<fraction>\d+))?)?/.source;
const OFFSET = /(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)/.source;
const ISO_TIME = `T(?=\\d\\d:)${TIME}(?:Z|${OFFSET})?`;
const MONTH_NAME = `(?<month>${MONTHS.join("|")})[a-z]*`;
const WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
const LONG_YEAR = /(?<year>[1-9]\d{3})/.source;
const DATE_FORMS = [
  `(?<year>\\d{4})(?:-(?<month>\\d\\d)(?:-(?<day>\\d\\d)(?:${ISO_TIME})?)?)?`,
  ...[
    `${LONG_YEAR}[-/](?<month>\\d\\d?)[-/](?<day>\\d\\d?)`,
    `(?<month>\\d\\d?)[-/](?<day>\\d\\d?)[-/]${LONG_YEAR}`,
    `${WEEKDAY}${MONTH_NAME} (?<day>\\d\\d?),? ${LONG_YEAR}`,
    `${WEEKDAY}(?<day>\\d\\d?) ${MONTH_NAME},? ${LONG_YEAR}`,
  ].map((day) => `${day}(?:,? ${TIME} ?(?:Z|GMT|UTC)?(?:${OFFSET})?(?: \\([\\w ]*\\))?)?`),
].map((form) => new RegExp(`^${form}$`, "i"));

/** Parses only the formats on which JavaScript engines agree, and refuses the others. */
function parseDate(text) {
  const parts = DATE_FORMS.map((form) => form.exec(text)).find(Boolean)?.groups;
  const { year, month = 1, day = 1, hour = 0, minute = 0, second = 0, fraction = "" } = parts ?? {};
  const { sign = "+", hours = 0, minutes = 0 } = parts ?? {};
  const monthIndex = isNaN(month) ? MONTHS.indexOf(month.toLowerCase()) : month - 1;
  const isDay = parts && monthIndex >= 0 && monthIndex < 12 && day > 0 && day < 32;
  if (!isDay || hour > 23 || minute > 59 || second > 59 || hours > 23 || minutes > 59) {
    stop(`cannot read the date ${stringify(text)}; write it as "2024-01-31T09:30:00Z"`);
  }
  const offset = (sign === "-" ? -1 : 1) * (hours * 60 + Number(minutes));
  const date = new EngineDate(0);
  date.setUTCFullYear(year, monthIndex, day);
  return date.setUTCHours(hour, minute - offset, second, fraction.padEnd(3, "0").slice(0, 3));
}

for (const name of Object.getOwnPropertyNames(Date.prototype)) {
  if (/^[gs]etUTC/.test(name)) Date.prototype[name.replace("UTC", "")] = Date.prototype[name];
}

const reworded = (date, form) => date.toUTCString().replace(/(\w+), (\d+) (\w+) (\S+) (.*)/, form);
const ZONE_NAME = "+0000 (Coordinated Universal Time)";

define(Date.prototype, {
  getTimezoneOffset: () => 0,
  getYear() { return this.getFullYear() - 1900; },
  toDateString() { return reworded(this, "$1 $3 $2 $4"); },
  toTimeString() { return reworded(this, `$5${ZONE_NAME}`); },
  toString() { return reworded(this, `$1 $3 $2 $4 $5${ZONE_NAME}`); },
});

Date.parse = (text) => parseDate(`${text}`);

globalThis.Date = Date.prototype.constructor = new Proxy(EngineDate, {
  apply: () => new EngineDate().toString(),
  construct(_, values, target) {
    const [first] = values;
    if (values.length > 1) values = [EngineDate.UTC(...values)];
    else if (typeof first === "string") values = [parseDate(first)];
    else if (first instanceof Object && typeof first.valueOf() !== "number") {
      stop(`cannot make a date of ${shown(first)}; pass a number or a string`);
    }
    return Reflect.construct(EngineDate, values, target);
  },
});

function ISODate(text) {
  if (typeof text !== "string") return text === undefined ? new Date() : new Date(text);
  const day = /(\d{4})-?(\d\d)-?(\d\d)/.source;
  const time = /[T ](\d\d)(?::?(\d\d)(?::?(\d\d(?:\.\d+)?))?)?(Z|[-+]\d\d:?\d\d)?/.source;
  const parts = new RegExp(`^${day}(?:${time})?$`).exec(text);
  if (!parts) stop(`${stringify(text)} is not a valid ISODate`);
  const [, year, month, date, hour = "00", minute = "00", second = "00", zone = "Z"] = parts;
  return new Date(`${year}-${month}-${date}T${hour}:${minute}:${second}${zone}`);
}
