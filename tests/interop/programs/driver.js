// A transaction, its event, and a write whose first reply is lost.
const {MongoClient} = require("mongodb");

async function main(client) {
  const accounts = client.db("bank").collection("accounts");
  await accounts.insertOne({_id: 1, balance: 0});
  const stream = accounts.watch([], {maxAwaitTimeMS: 10});
  await stream.tryNext();
  await client.withSession(session => session.withTransaction(async () => {
    await accounts.updateOne({_id: 1}, {$inc: {balance: 1}}, {session});
  }));
  console.log("in a transaction:", "txnNumber" in await stream.next());
  await stream.close();

  let attempts = 0;
  client.on("commandStarted", event => (attempts += event.commandName === "update"));
  await client.db("admin").command({
    configureFailPoint: "onPrimaryTransactionalWrite",
    mode: {times: 1},
  });
  await accounts.updateOne({_id: 1}, {$inc: {balance: 10}});
  console.log("attempts:", attempts, "balance:", (await accounts.findOne()).balance);
}

const client = new MongoClient(process.argv[2], {monitorCommands: true});
main(client).finally(() => client.close());
