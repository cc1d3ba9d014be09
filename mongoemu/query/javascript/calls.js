// What the server asks of the sandbox: to compile users' functions and call them.

const UNKNOWN_ERROR = 8;
const INTERPRETER_FAILURE = 139;
const EACH_MILLIS = 5;

const { parse, stringify } = JSON;
const { now } = Date;
const evaluate = eval; // under another name it sees the globals alone, and nothing of this file
const compiled = new Map();
let emitted = [];

function parses(source) {
  try {
    evaluate(`(function () { eval(${stringify(`throw null; ${source}`)}) })()`);
  } catch (error) {
    return error === null;
  }
}

/** The source may be a function, an expression, or statements with or without `return`. */
function asFunction(source) {
  const bare = source.replace(/[\s;]+$/, "");
  if (/^(\s|\/\*[^]*?\*\/|\/\/.*\n)*function\b/.test(source)) return `${bare}\n`;
  if (!bare) throw new Unpackable(INTERPRETER_FAILURE, "TypeError: the function is empty");
  if (!parses(source)) return `function() { ${source}\n}`;
  if (!parses(`(${bare}\n)`)) return `function() { return eval(${stringify(source)}) }`;
  return `function() { return ${bare.trimStart()}${bare.includes("//") ? "\n" : " "}}`;
}

function compile(source) {
  if (!compiled.has(source)) compiled.set(source, evaluate(`(${asFunction(source)})`));
  return compiled.get(source);
}

function emit(key, value) {
  if (arguments.length !== 2) throw new Refusal(31220, "emit takes 2 args");
  emitted.push(["array", [pack(key ?? null, 1), pack(value, 1)]]);
}

/** Its name marks where the script's frames end. */
function enterScript(script, self, values) {
  return script.apply(self, values);
}

const actions = {
  compile: Boolean,
  define: (_, [scope]) => Boolean(Object.assign(globalThis, scope)),
  call(script, values) {
    const result = enterScript(script, {}, values);
    // mongod keeps the closing slash of a regular expression that is the whole result.
    if (result instanceof RegExp) return ["regex", `${patternOf(result)}/`, `${result.flags}`];
    return pack(result);
  },
  test: (script, [document]) => Boolean(enterScript(script, globalThis.obj = document, [])),
  fold(script, [state, argumentLists]) {
    for (const values of argumentLists) state = enterScript(script, {}, [state, ...values]);
    return pack(state);
  },
  emissions(script, [document]) {
    globalThis.emit = emit;
    emitted = [];
    enterScript(script, document, []);
    return ["array", emitted];
  },
};

/** Makes some of the calls: the time limit is for one, and `sleep()` ends with the request. */
function callSome(action, script, argumentLists) {
  const outcomes = [], until = now() + EACH_MILLIS;
  for (let place = 0; place < argumentLists.length; place++) {
    outcomes[place] = action(script, unpackAll(argumentLists[place]));
    if (sleptMillis || now() > until) break;
  }
  return ["array", outcomes];
}

/** The script's own frames, as mongod's engine writes them. */
function frames(error) {
  const own = `${error.stack}`.split(/.*\n.*at enterScript/)[0];
  const found = Array.from(own.matchAll(/at (\S+) \(<input>:(\d+):(\d+)\)/g));
  if (found.length && error.constructor === Error) found[0][3] -= "new ".length;
  return found.slice(error instanceof Refusal ? -1 : 0)
    .map(([, name, line, column]) => `${name.replace("<anonymous>", "")}@:${line}:${column}\n`)
    .join("");
}

function describe(error) {
  if (error instanceof Unpackable) return [error.code, error.message];
  if (error instanceof Refusal) return [error.code, `${error.message} :\n${frames(error)}`];
  if (error instanceof SyntaxError) return [INTERPRETER_FAILURE, `${error}`];
  if (error instanceof Error) return [INTERPRETER_FAILURE, `${error} :\n${frames(error)}`];
  if (error !== Object(error)) return [UNKNOWN_ERROR, `uncaught exception: ${String(error)}`];
  return [INTERPRETER_FAILURE, `uncaught exception: ${error} :\n${error.stack}`];
}

/** Answers `[action, source, calls]` with `[milliseconds to sleep, error code, outcome]`. */
function serve(request) {
  const [action, source, argumentLists] = parse(request);
  sleptMillis = 0;
  try {
    const outcome = callSome(actions[action], action === "define" || compile(source), argumentLists);
    return stringify([sleptMillis, 0, outcome]);
  } catch (error) {
    // With no memory left for an error, the engine throws null.
    if (error === null || error?.message === "out of memory") throw error;
    const [code, message] = describe(error);
    return stringify([sleptMillis, code, message.toWellFormed()]);
  }
}
