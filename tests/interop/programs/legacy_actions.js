// Prints what must be the same on any MongoDB 8.0, a line an action.
function show(name, action) {
  try {
    print(name, tojsononeline(action()));
  } catch (error) {
    print(name, "fails:", error.code);
  }
}
var pick = (from, ...names) => names.map(name => from[name]);
var shop = db.getSiblingDB("shop"), items = shop.items;

show("version", () => db.version());
show("save", () => [1, 2, 3, 3].map(n => items.save({_id: n, n: n}).toString()));
show("update", () => items.update({n: {$gt: 1}}, {$inc: {n: 10}}, {multi: true}).toString());
show("findAndModify", () => items.findAndModify({query: {n: 1}, update: {n: 5}, new: true}));
show("find", () => items.find().sort({n: -1}).batchSize(2).toArray());
show("count", () => items.count({n: 5}));
show("duplicate", () => items.insert({_id: 1}).getWriteError().errmsg);
show("db.stats", () => pick(shop.stats(), "collections", "objects", "dataSize", "indexes"));
show("stats", () => pick(items.stats(), "ns", "count", "size", "avgObjSize", "nindexes"));
show("currentOp", () => db.currentOp({"command.currentOp": 1}).inprog.map(op => op.active));
show("getLastError", () => db.getLastError());
show("rs.status", () => rs.status().members[0].stateStr);
show("watch", () => {
  var stream = items.watch();
  items.remove({_id: 2});
  stream.hasNext();
  var event = stream.next();
  stream.close();
  return pick(event, "operationType", "documentKey");
});
show("drop", () => items.drop());
