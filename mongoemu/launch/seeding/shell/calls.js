// `db` and the other globals. They only record commands, which the server runs afterwards.

const commands = [], printed = [];
let isAwaited = false; // while the promise that the script ended with is pending

const isDocument = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !value[HANDLE];

function documentOf(call, value) {
  return isDocument(value) ? value : stop(`${call} needs a document, not ${shown(value)}`);
}

/** If `known` is given, any other option is refused. */
function optionsOf(call, options, known) {
  for (const name of Object.keys(documentOf(call, options ?? {}))) {
    if (known && !known.includes(name)) refuse(`${call}'s option ${name}`);
  }
  return { ...options };
}

function send(db, command) {
  commands.push(stringify([currentLine(), db, pack(command)]));
  return { ok: 1 };
}

// Methods of mongosh's `db` that look like the names of collections.
const DB_METHODS = /^(aggregate|auth|hello|help|logout|stats|version|watch)$/;

/** A database or a collection. Any other property is a collection, and calling that is refused. */
function handle(methods, db, prefix, called) {
  return new Proxy(prefix ? () => refuse(`${called}()`) : {}, {
    get(_, name) {
      if (name === HANDLE) return called;
      if (name === Symbol.toPrimitive) return () => "[object Object]";
      if (typeof name === "symbol" || name === "then") return undefined;
      if (Object.hasOwn(methods, name)) return methods[name];
      if (name.startsWith("_")) refuse(`${called}.${name}`);
      if (!prefix && DB_METHODS.test(name)) return unsupported(`db.${name}`);
      return collection(db, prefix + name);
    },
    set: (_, name) => refuse(`assigning to ${called}.${String(name)}`),
  });
}

function collection(db, name) {
  checked("getCollection", name, /^[^$\0]+$/);

  function insert(call, documents, options) {
    if (!Array.isArray(documents)) stop(`${call} needs an array, not ${shown(documents)}`);
    const known = ["ordered", "writeConcern", "bypassDocumentValidation", "comment"];
    const copies = Array.from(documents, (document) => {
      if (documentOf(call, document) instanceof Map) refuse("a Map as a whole document");
      return { ...document, _id: document._id ?? ObjectId() };
    });
    send(db, { insert: name, documents: copies, ...optionsOf(call, options, known) });
    return copies.map((copy) => copy._id);
  }

  function createIndex(key, options, commitQuorum) {
    if (commitQuorum !== undefined) refuse("createIndex's commitQuorum");
    const fields = documentOf("createIndex", key) instanceof Map ? [...key] : Object.entries(key);
    const index = { key, ...optionsOf("createIndex", options) };
    index.name ??= fields.flat().join("_");
    send(db, { createIndexes: name, indexes: [index] });
    return index.name;
  }

  const methods = {
    getName: () => name,
    insertOne: (document, options) => (
      { acknowledged: true, insertedId: insert("insertOne", [document], options)[0] }
    ),
    insertMany: (documents, options) => (
      { acknowledged: true, insertedIds: { ...insert("insertMany", documents, options) } }
    ),
    createIndex,
  };
  return handle(methods, db, `${name}.`, `db.${name}`);
}

function database(db) {
  checked("getSiblingDB", db, /^[^/\\. "$\0]+$/);
  const methods = {
    getName: () => db,
    getSiblingDB: database,
    getCollection: (name) => collection(db, name),
    createCollection(name, options) {
      checked("createCollection", name, /./);
      return send(db, { create: name, ...optionsOf("createCollection", options) });
    },
    createUser(description) {
      const { user, ...fields } = optionsOf("createUser", description);
      return send(db, { createUser: checked("createUser's user", user, /./), ...fields });
    },
  };
  return handle(methods, db, "", "db");
}

function print(...values) {
  printed.push(values.map((value) => (typeof value === "string" ? value : shown(value))).join(" "));
}

const only = (name, members) => new Proxy(members, {
  get: (_, key) => (key in members ? members[key] : refuse(`${name}.${String(key)}`)),
});

define(globalThis, {
  db: database(given.db),
  global: globalThis,
  process: only("process", { env: given.environment }),
  console: only("console", { log: print, info: print, debug: print, warn: print, error: print }),
  print,
  printjson: print,
});

/** The entry point by which `runner.py` reports events and fetches the outcome. */
function report(event, value) {
  if (event === "failed") fail(value);
  if (event === "waiting") hasEnded = true;
  if (event === "ended" && value instanceof Promise) {
    isAwaited = true;
    value.then(() => { isAwaited = false; }, (reason) => fail(shown(reason)));
  }
  if (event !== "outcome") return null;
  if (isAwaited) fail("the script ends with a promise that never settles", 0);
  const result = failure ? `"failure":${stringify(failure)}` : `"commands":[${commands.join()}]`;
  return `{"printed":${stringify(printed)},${result}}`;
}
