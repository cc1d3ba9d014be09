// A suite for the preset @shelf/jest-mongodb.
const { MongoClient } = require("mongodb");

test("the preset's server stores a document", async () => {
  const client = await MongoClient.connect(process.env.MONGO_URL);
  try {
    const items = client.db().collection("items");
    await items.insertOne({ _id: 1 });
    expect(await items.findOne()).toEqual({ _id: 1 });
    expect((await client.db().admin().buildInfo()).gitVersion).toBe("mongoemu");
  } finally {
    await client.close();
  }
});
