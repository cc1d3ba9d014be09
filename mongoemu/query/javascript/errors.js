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

/** Mends the message, and the innermost frame. `text` is the line on which that stands. */
function reworded(message, text, frame) {
  const before = (end, pattern) => text.slice(0, end).search(pattern) + 1 || frame[2];
  const statementAt = (end) => before(end, /(?<=(?:^|[;{}])\s*)[^\s;{}][^;{}]*$/);
  const [, name, absent] = /cannot read property '(\w+)' of (\w+)/.exec(message) ?? [];
  const access = name && new RegExp(`([\\w$.]+)\\.${name}\\b`).exec(text);
  if (access) {
    frame[2] = statementAt(access.index + 1);
    const cause = access[1] === absent ? ` of ${absent}` : `, ${access[1]} is ${absent}`;
    return `TypeError: can't access property "${name}"${cause}`;
  }
  if (message.startsWith("ReferenceError")) frame[2] = statementAt(frame[2]);
  else frame[2] = before(frame[2], /new \w$/);
  return message;
}

/** `[code, message]`, for a script that was compiled as `text`. */
function describe(error, text) {
  if (error instanceof Unpackable) return [error.code, error.message];
  if (error !== Object(error)) return [UNKNOWN_ERROR, `uncaught exception: ${String(error)}`];
  if (!(error instanceof Error)) {
    return [INTERPRETER_FAILURE, `uncaught exception: ${error} :\n${error.stack}`];
  }
  if (error instanceof SyntaxError) {
    const message = `${error}`.replace("expecting ';'", "unexpected token: identifier");
    return [INTERPRETER_FAILURE, message];
  }
  const frames = framesOf(error), [first] = frames;
  let [code, message] = [INTERPRETER_FAILURE, `${error}`];
  if (error instanceof Refusal) ({ code, message } = error);
  else if (first) message = reworded(message, text.split("\n")[first[1] - 1] ?? "", first);
  const stack = frames.map(([name, line, column]) => `${name}@:${line}:${column}\n`);
  return [code, `${message} :\n${stack.join("")}`];
}
