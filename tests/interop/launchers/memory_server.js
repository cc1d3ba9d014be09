// Uses mongodb-memory-server as a suite would. Arguments: "server" or a set's size, and "open" or "auth".
const { MongoClient } = require("mongodb");
const { MongoMemoryReplSet, MongoMemoryServer } = require("mongodb-memory-server-core");

const [kind, access] = process.argv.slice(2);
const auth = { enable: access === "auth", customRootName: "root", customRootPwd: "secret" };
const login = auth.enable ? { auth: { username: "root", password: "secret" } } : {};

async function withClient(launched, options, action) {
  const client = await MongoClient.connect(launched.getUri(), options);
  try {
    return await action(client, client.db("shop").collection("items"));
  } finally {
    await client.close();
  }
}

async function main() {
  const launched = await (kind !== "server"
    ? MongoMemoryReplSet.create({ replSet: { count: Number(kind), auth } })
    : MongoMemoryServer.create({ auth }));
  try {
    await withClient(launched, login, (client, items) => client.withSession((session) => (
      session.withTransaction(() => items.insertOne({ _id: 1 }, { session }))
    )));
    await launched.stop({ doCleanup: false });
    await launched.start();
    const read = (_, items) => items.find().toArray().catch((error) => error.codeName);
    const restarted = await withClient(launched, login, read);
    console.log(JSON.stringify({ restarted, anonymous: await withClient(launched, {}, read) }));
  } finally {
    await launched.stop();
  }
}

main();
