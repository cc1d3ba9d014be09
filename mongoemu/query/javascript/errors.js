// What a script throws, in the words and with the positions that mongod's engine would give.

const UNKNOWN_ERROR = 8;
const BODY_COLUMN = "(function() { ".length; // where a script that is not a function starts

/** The script's own frames, each as `[name, line, column]`. */
function framesOf(error) {
  const own = `${error.stack}`.split(/.*\n.*at enterScript/)[0];
  const frames = Array.from(own.matchAll(/at (\S+) \(<input>:(\d+):(\d+)\)/g),
    ([, name, line, column]) => [name.replace("<anonymous>", ""), +line, +column]);
  const [name, line, column] = frames.at(-2) ?? [];
  if (name === "<eval>") frames.splice(-2, 2, ["", line, column + (line > 1 ? 0 : BODY_COLUMN)]);
  return frames.slice(error instanceof Refusal ? -1 : 0);
}

/** Moves a frame to where mongod's engine places its call, and gives the callee's text. */
function placeCall(text, frame, isBuiltIn = false) {
  if (frame[1] > 1) frame[2]--; // only the first line's columns count from 0
  const [start] = text.slice(0, frame[2]).match(/[\w$.]*$/);
  const [name] = text.slice(frame[2]).match(/^[\w$]*/);
  const isStatement = /[;{}]\s*$/.test(text.slice(0, frame[2]));
  frame[2] += 1 + (isBuiltIn && isStatement ? name.length : 0);
  return start + name;
}

/** Mends the message, and the innermost frame. `text` is the line on which that stands. */
function reworded(message, text, frame) {
  const before = (end, pattern) => text.slice(0, end).search(pattern) + 1 || frame[2];
  const statementAt = (end) => before(end, /(?<=(?:^|[;{}])\s*)[^\s;{}][^;{}]*$/);
  const [, name, absent] = /cannot read property '(\w+)' of (\w+)/.exec(message) ?? [];
  const access = name && new RegExp(`([\\w$.]+)[.[]${name}\\b`).exec(text);
  if (access) {
    frame[2] = statementAt(access.index + 1);
    const cause = access[1] === absent ? ` of ${absent}` : `, ${access[1]} is ${absent}`;
    return `TypeError: can't access property ${isNaN(name) ? `"${name}"` : name}${cause}`;
  }
  if (message.endsWith("not a function")) {
    return `TypeError: ${placeCall(text, frame) || "(intermediate value)"} is not a function`;
  }
  if (message.startsWith("ReferenceError")) frame[2] = statementAt(frame[2]);
  else frame[2] = before(frame[2], /new \w$/);
  return message.replace(/('\w+') is read-only/, "invalid assignment to const $1");
}

/** `[code, message]`, for a script that was compiled as `text`. */
function describe(error, text) {
  if (error instanceof Unpackable) return [error.code, error.message];
  if (error !== Object(error)) return [UNKNOWN_ERROR, `uncaught exception: ${String(error)}`];
  if (!(error instanceof Error)) {
    return [INTERPRETER_FAILURE, `uncaught exception: ${error} :\n${error.stack}`];
  }
  if (error instanceof SyntaxError) {
    const cutShort = text.endsWith("\n}") && error.message.endsWith("in expression: '}'");
    if (cutShort) return [INTERPRETER_FAILURE, "SyntaxError: expected expression, got end of script"];
    const message = `${error}`.replace("expecting ';'", "unexpected token: identifier");
    return [INTERPRETER_FAILURE, message];
  }
  const frames = framesOf(error), [first] = frames;
  let [code, message] = [INTERPRETER_FAILURE, `${error}`];
  const line = text.split("\n")[first?.[1] - 1] ?? "";
  if (error instanceof Refusal) {
    ({ code, message } = error);
    if (first) placeCall(line, first, true);
  } else if (first) message = reworded(message, line, first);
  const stack = frames.map(([name, line, column]) => `${name}@:${line}:${column}\n`);
  return [code, `${message} :\n${stack.join("")}`];
}
