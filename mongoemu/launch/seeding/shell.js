// The part of mongosh that init scripts use. It writes down their commands, for the server to run.
function runScript(source, firstDatabase, environment) {
  const commands = [];
  const printed = [];

  /** The line of the script's top-level statement, whose frame lies just inside the `eval`. */
  const lineOf = (error) => /:(\d+):\d+\)?\n *at eval \(native/.exec(error?.stack)?.[1] ?? "?";

  /** A copy, in which whole numbers are ints as mongosh stores them. */
  function stored(value) {
    if (typeof value === "number") return Object.is(value | 0, value) ? NumberInt(value) : value;
    if (value === undefined) return null;
    if (value instanceof Number) return value.valueOf();
    if (value instanceof Date) return new Date(value);
    if (Array.isArray(value)) return value.map(stored);
    if (value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, stored(item)]));
  }

  function send(db, command) {
    commands.push([lineOf(new Error()), `${db}`, stored(command)]);
    return { ok: 1 };
  }

  function refuse(call) {
    throw new Error(`mongoemu does not support ${call}() in init scripts`);
  }

  /** Any other property is a collection, and calling that is refused by its name. */
  function withCollections(methods, db, prefix, called) {
    return new Proxy(() => refuse(called), {
      get: (_, name) => {
        if (name === Symbol.toPrimitive) return () => methods.getName();
        return Object.hasOwn(methods, name) ? methods[name] : collection(db, prefix + String(name));
      },
    });
  }

  function collection(db, name) {
    function insert(documents, options) {
      const identified = documents.map((document) => ({ _id: ObjectId(), ...document }));
      send(db, { insert: name, documents: identified, ...options });
      return identified.map((document) => document._id);
    }
    const methods = {
      getName: () => name,
      insertOne: (document, options) => (
        { acknowledged: true, insertedId: insert([document], options)[0] }
      ),
      insertMany: (documents, options) => (
        { acknowledged: true, insertedIds: { ...insert(documents, options) } }
      ),
      createIndex(key, options) {
        const index = { key, name: Object.entries(key).flat().join("_"), ...options };
        send(db, { createIndexes: name, indexes: [index] });
        return index.name;
      },
    };
    return withCollections(methods, db, `${name}.`, `db.${name}`);
  }

  function database(db) {
    const methods = {
      getName: () => db,
      getSiblingDB: database,
      getCollection: (name) => collection(db, name),
      createCollection: (name, options) => send(db, { create: name, ...options }),
      createUser: ({ user, ...fields }) => send(db, { createUser: user, ...fields }),
    };
    return withCollections(methods, db, "", "db");
  }

  const refusing = (object) => new Proxy({}, { get: (_, name) => refuse(`${object}.${name}`) });
  const show = (value) => (typeof value === "object" ? JSON.stringify(value) : `${value}`);
  const print = (...values) => void printed.push(values.map(show).join(" "));
  Object.assign(globalThis, {
    db: database(firstDatabase),
    rs: refusing("rs"),
    sh: refusing("sh"),
    process: { env: environment },
    print,
    printjson: print,
    console: { log: print, info: print, warn: print, error: print },
    Int32: NumberInt,
    Long: NumberLong,
    Decimal128: NumberDecimal,
    Double: function (value) { return new Number(value); },
  });

  Error.stackTraceLimit = 64;
  try {
    (0, eval)(source);
  } catch (error) {
    return { printed, failure: [lineOf(error), `${error}`] };
  }
  return { printed, commands };
}
