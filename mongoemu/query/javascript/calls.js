// What the server asks of the sandbox: to compile users' functions and call them.

const INTERPRETER_FAILURE = 139;
const EMPTY_FUNCTION =
  `TypeError: can't access property "type", parseTree.body[lastStatement] is undefined`;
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
  const code = bare.replace(/^(\s|\/\*[^]*?\*\/|\/\/.*\n)*/, "");
  if (/^function\b/.test(code)) return bare;
  if (!bare) throw new Unpackable(INTERPRETER_FAILURE, EMPTY_FUNCTION);
  if (code.startsWith("{") || !parses(source)) return `function() { ${source}\n}`;
  if (!parses(`(${bare}\n)`)) return `function() { return eval(${stringify(source)}) }`;
  return `function() { return ${code} }`;
}

/** The text to which the positions in its errors refer. */
function asSeen(source) {
  const text = /[^\s;]/.test(source) ? asFunction(source) : source;
  return text.startsWith("function() { return eval(") ? `(function() { ${source}` : `(${text}`;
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

/** Answers `[action, source, calls]` with `[milliseconds to sleep, error code, outcome]`. */
function serve(request) {
  const [action, source, argumentLists] = parse(request);
  sleptMillis = 0;
  try {
    const script = action === "define" ? null : compile(source);
    const outcome = callSome(actions[action], script, argumentLists);
    return stringify([sleptMillis, 0, outcome]);
  } catch (error) {
    // With no memory left for an error, the engine throws null.
    const mayBeThrown = /throw null/.test(source);
    if ((error === null && !mayBeThrown) || error?.message === "out of memory") throw error;
    const [code, message] = library().describe(error, asSeen(source));
    return stringify([sleptMillis, code, message.toWellFormed()]);
  }
}
