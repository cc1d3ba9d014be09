// A small bookshop. It prints nothing that depends on the time or on generated ids.
const mongoose = require("mongoose");
const {once} = require("node:events");
const {Schema} = mongoose;

const Author = mongoose.model("Author", new Schema({
  email: {type: String, unique: true, lowercase: true},
  name: String,
  home: {type: [Number], index: "2dsphere"},
  balance: {type: Schema.Types.Decimal128, default: 0},
}, {timestamps: true}));
const bookSchema = new Schema({
  title: {type: String, required: true},
  author: {type: Schema.Types.ObjectId, ref: "Author", index: true},
  tags: [String],
  stock: {type: Number, min: 0},
  reviews: [new Schema({stars: Number}, {_id: false})],
}, {optimisticConcurrency: true});
bookSchema.index({title: "text"});
const Book = mongoose.model("Book", bookSchema);
const Login = mongoose.model("Login", new Schema({at: {type: Date, expires: 3600}}));

const show = (name, value) => console.log(name, JSON.stringify(value));
const failure = promise => promise.then(() => "no error", error => error.message);
const byName = (one, other) => one.name.localeCompare(other.name);
const titles = books => books.map(book => book.title);

async function stock() {
  const [ann, bo] = await Author.create([
    {email: "ANN@example.com", name: "Ann", home: [2.35, 48.86]},
    {email: "bo@example.com", name: "Bo", home: [-0.13, 51.51]},
  ]);
  show("duplicate", await failure(Author.create({email: "ann@example.com", home: [0, 0]})));
  await Book.insertMany([
    {title: "Green teas", author: ann, tags: ["tea", "food"], stock: 3, reviews: [{stars: 4}]},
    {title: "Walking in hills", author: ann, tags: ["travel"], stock: 0},
    {title: "A tea for walkers", author: bo, tags: ["tea", "travel"], stock: 1},
  ]);
  return ann;
}

async function browse() {
  const page = await Book.find({stock: {$gt: 0}}).sort("-stock").populate("author", "name");
  show("in stock", page.map(book => [book.title, book.author.name]));
  show("by title", titles(await Book.find({title: /^(a|w)/i}).sort("title").skip(1)));
  const score = {score: {$meta: "textScore"}};
  const found = await Book.find({$text: {$search: "tea walk"}}, score).sort({...score, title: 1});
  show("search", found.map(book => [book.title, book.get("score")]));
  const center = {type: "Point", coordinates: [0, 51]};
  show("nearest", (await Author.where("home").near({center})).map(author => author.name));
  show("counts", [await Book.countDocuments({tags: "tea"}), await Book.estimatedDocumentCount()]);
  show("tags", await Book.distinct("tags"));
  show("by author", await Book.aggregate()
    .lookup({from: "authors", localField: "author", foreignField: "_id", as: "author"})
    .unwind("author")
    .group({_id: "$author.name", stock: {$sum: "$stock"}})
    .sort("_id"));
}

async function edit() {
  const [book, stale] = await Promise.all([1, 2].map(() => Book.findOne({title: "Green teas"})));
  book.reviews.push({stars: 5});
  book.tags.pull("food");
  await book.save();
  stale.stock = 9;
  show("stale save", await stale.save().catch(error => error.name));
  const change = {$setOnInsert: {stock: 1}, $addToSet: {tags: "new"}};
  const options = {upsert: true, returnDocument: "after"};
  show("upsert", (await Book.findOneAndUpdate({title: "Maps"}, change, options)).tags);
  const {modifiedCount, deletedCount} = await Book.bulkWrite([
    {updateMany: {filter: {tags: "tea"}, update: {$inc: {stock: 1}}}},
    {deleteOne: {filter: {stock: 0}}},
  ]);
  show("bulk", [modifiedCount, deletedCount]);
}

async function sell(author) {
  const sale = refuse => mongoose.connection.transaction(async session => {
    await Book.updateOne({title: "Green teas"}, {$inc: {stock: -1}}, {session});
    await Author.updateOne({_id: author._id}, {$inc: {balance: "9.90"}}, {session});
    if (refuse) throw new Error("card declined");
  });
  const {operationTime} = await mongoose.connection.db.command({ping: 1});
  const startAtOperationTime = new mongoose.mongo.Timestamp(operationTime.add(1));
  const stream = Book.watch([], {fullDocument: "updateLookup", startAtOperationTime});
  const changed = once(stream, "change");
  show("refused sale", await failure(sale(true)));
  await sale(false);
  const [event] = await changed;
  await stream.close();
  show("event", [event.updateDescription.updatedFields, event.fullDocument.reviews]);
  show("balance", (await Author.findById(author._id)).balance);
}

async function main() {
  await mongoose.connect(process.argv[2], {dbName: "bookshop"});
  const models = Object.values(mongoose.models);
  await Promise.all(models.map(model => model.init()));
  const ann = await stock();
  await browse();
  await edit();
  await sell(ann);
  await Login.collection.createIndex({unused: 1});
  show("dropped", await Login.syncIndexes());
  for (const model of models) show("indexes", (await model.listIndexes()).sort(byName));
  await mongoose.connection.dropDatabase();
}

main().finally(() => mongoose.disconnect());
