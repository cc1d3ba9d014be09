// How a script fails. The first failure is recorded here, so a script's `catch` cannot hide it.

const { stringify } = JSON;
const AsyncFunction = (async () => {}).constructor;
const ADVICE = "run it with mongosh: put it in the folder of --initdb, with mongosh on PATH";

let failure; // the line and the problem
let lastErrorLine = 0, hasEnded = false, isAskingForLine = false;

function fail(problem, line = lastErrorLine) {
  failure ??= [line, problem];
}

Error.stackTraceLimit = 1000; // so that the script's own frame is among them

// The engine does not report a rejection that nobody handles, so no error in async code may pass.
Error.prepareStackTrace = (error, frames) => {
  const line = frames.find((frame) => frame.getFileName() === "script")?.getLineNumber() ?? 0;
  if (isAskingForLine) return line;
  lastErrorLine = line;
  const isAsync = (callee) => callee instanceof AsyncFunction || callee === Promise;
  if (hasEnded || frames.some((frame) => isAsync(frame.getFunction()))) {
    fail(`${error} (in async code, an error stops the script even if it is caught)`);
  }
  return `    at script:${line}`;
};

function currentLine() {
  isAskingForLine = true;
  const line = new Error().stack;
  isAskingForLine = false;
  return line;
}

function stop(problem) {
  fail(problem, currentLine());
  throw new Error(problem);
}

const refuse = (what) => stop(`mongoemu does not support ${what} in this script; ${ADVICE}`);

/** Stands for one of mongosh's values. It may be named, but any use of it is refused. */
function unsupported(name) {
  return new Proxy(function () {}, {
    apply: () => refuse(`${name}()`),
    construct: () => refuse(`new ${name}()`),
    get: (_, key) => refuse(typeof key === "string" ? `${name}.${key}` : name),
  });
}

/** As with JavaScript's own members, loops do not see them and a script may replace them. */
function define(target, members) {
  for (const name of Reflect.ownKeys(members)) {
    const member = Object.getOwnPropertyDescriptor(members, name);
    Object.defineProperty(target, name, { ...member, enumerable: false });
  }
  return target;
}

function refuseMembers(target, owner, names) {
  for (const name of names.match(/\S+/g) ?? []) {
    const set = function (value) { define(this, { [name]: value }); };
    const get = () => refuse(`${owner}.${name}`);
    Object.defineProperty(target, name, { get, set, configurable: true });
  }
}

for (const name of `
  AbortController Blob BSONRegExp BSONSymbol Buffer DBQuery EJSON Intl LegacyCSharpUUID
  LegacyJavaUUID LegacyPythonUUID Mongo TextDecoder TextEncoder URL URLSearchParams WebAssembly
  __dirname __filename assert bsonsize buffer buildInfo child_process clearImmediate clearInterval
  clearTimeout cls config connect convertShardKeyToHashed crypto disableTelemetry dns
  enableTelemetry events exit fetch fs help http https isInteractive it load log module net os
  passwordPrompt path querystring quit readline require rs setImmediate setInterval setTimeout sh
  show sleep sp stream structuredClone url use util version vm zlib
`.match(/\S+/g)) {
  define(globalThis, { [name]: unsupported(name) });
}

// The engine has no locales, and would give other texts and orders than Node.js.
refuseMembers(Date.prototype, "Date", "toLocaleString toLocaleDateString toLocaleTimeString");
refuseMembers(Number.prototype, "Number", "toLocaleString");
refuseMembers(BigInt.prototype, "BigInt", "toLocaleString");
refuseMembers(String.prototype, "String", "localeCompare");
