// Prints what must be the same on any MongoDB 8.0, a line an action.
function show(name, action) {
  try {
    print(name, EJSON.stringify(action() ?? null));
  } catch (error) {
    print(name, "fails:", error.code, error.message);
  }
}
const pick = (from, ...names) => names.map(name => from[name]);
const stages = plan => [plan.stage, ...(plan.inputStage ? stages(plan.inputStage) : [])];
const shop = db.getSiblingDB("shop"), items = shop.items;

show("version", () => db.version());
show("insert", () => items.insertMany([1, 2, 3].map(n => ({_id: n, n, tags: ["a", "b" + n]}))));
show("update", () => items.updateMany({n: {$gt: 1}}, {$inc: {n: 10}}));
show("findAndModify", () => items.findOneAndUpdate({_id: 1}, {$set: {n: 5}}));
show("find", () => items.find({tags: "a"}, {n: 1}).sort({n: -1}).toArray());
show("count", () => [items.countDocuments({n: 5}), items.estimatedDocumentCount()]);
show("distinct", () => items.distinct("tags"));
show("createIndex", () => items.createIndex({n: 1}, {unique: true}));
show("duplicate", () => items.insertOne({_id: 4, n: 5}));
show("getIndexes", () => items.getIndexes());
show("$indexStats", () => items.aggregate([{$indexStats: {}}]).toArray().map(i => i.name).sort());
show("collections", () => shop.getCollectionNames());
show("db.stats", () => pick(shop.stats(), "collections", "objects", "dataSize", "indexes"));
show("stats", () => pick(items.stats(), "ns", "count", "size", "avgObjSize", "nindexes", "capped"));
show("sizes", () => [items.dataSize(), items.totalIndexSize() > 0, items.isCapped()]);
show("validate", () => pick(items.validate(), "valid", "nrecords", "keysPerIndex"));
show("explain find", () => stages(items.find({n: 5}).explain().queryPlanner.winningPlan));
show("explain aggregate", () => items.explain().aggregate([{$match: {n: 5}}]).queryPlanner.namespace);
show("explain update", () => {
  return stages(items.explain().update({n: 5}, {$set: {a: 1}}).queryPlanner.winningPlan);
});
show("transaction", () => {
  const session = db.getMongo().startSession();
  session.withTransaction(() => session.getDatabase("shop").items.deleteOne({_id: 3}));
  return items.countDocuments();
});
show("watch", () => {
  const stream = items.watch();
  items.deleteOne({_id: 2});
  const event = stream.next();
  stream.close();
  return pick(event, "operationType", "documentKey");
});
show("rs.status", () => [rs.status().set, ...pick(rs.status().members[0], "stateStr", "health")]);
show("rs.conf", () => Object.keys(rs.conf()).concat(Object.keys(rs.conf().members[0])));
show("rs.initiate", () => [rs.initiate(), rs.initiate()]);
show("replication", () => Object.keys(db.getReplicationInfo()));
show("currentOp", () => db.currentOp({"command.aggregate": 1}).inprog.map(op => op.ns));
show("serverStatus", () => pick(db.serverStatus(), "version", "process"));
show("hostInfo", () => db.hostInfo().os.type);
show("fsyncLock", () => [db.fsyncLock().lockCount, db.fsyncUnlock().lockCount]);
