// Watch a database through a collection's whole life, in either shell:  mongosh < watch.js
var phoenix = db.getSiblingDB("phoenix");
var stream = phoenix.watch([], {maxAwaitTimeMS: 60000});

phoenix.test.insertOne({a: 2});
phoenix.test.updateOne({a: 2}, {$set: {msg: "hello"}});
phoenix.test.insertOne({a: 1});
phoenix.test.deleteOne({a: 1});
phoenix.test.renameCollection("test1");
phoenix.test1.drop();
phoenix.dropDatabase();

function until(stream, last) {
  var events = [];
  do {
    stream.hasNext();
    events.push(stream.next());
  } while (events[events.length - 1].operationType !== last);
  return events;
}

var events = until(stream, "invalidate");
print("events: " + events.map(event => event.operationType).join(" "));

var resumed = until(phoenix.watch([], {resumeAfter: events[0]._id}), "update");
print("resumed: " + JSON.stringify(resumed[0].updateDescription.updatedFields));
