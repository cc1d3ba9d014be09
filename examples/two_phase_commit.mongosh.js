// A transfer without transactions, in mongosh:  mongosh < two_phase_commit.mongosh.js
var bank = db.getSiblingDB("bank");

function begin() {
  bank.dropDatabase();
  bank.accounts.insertOne({name: "A", balance: 1000, pendingTransactions: []});
  bank.accounts.insertOne({name: "B", balance: 1000, pendingTransactions: []});
  bank.transactions.insertOne({source: "A", destination: "B", value: 100, state: "initial"});
  return bank.transactions.findOne({state: "initial"});
}

function setState(t, state) {
  bank.transactions.updateOne({_id: t._id}, {$set: {state: state}});
}

// The filters make each step safe to repeat after a crash.
function apply(t, name, amount) {
  var change = {$inc: {balance: amount}, $push: {pendingTransactions: t._id}};
  bank.accounts.updateOne({name: name, pendingTransactions: {$ne: t._id}}, change);
}

function release(t, name, amount) {
  var change = {$inc: {balance: amount}, $pull: {pendingTransactions: t._id}};
  bank.accounts.updateOne({name: name, pendingTransactions: t._id}, change);
}

function transfer(t) {
  setState(t, "pending");
  apply(t, t.source, -t.value);
  apply(t, t.destination, t.value);
  report(t);
}

function report(t) {
  var a = bank.accounts.findOne({name: "A"}), b = bank.accounts.findOne({name: "B"});
  var marks = a.pendingTransactions.length + b.pendingTransactions.length;
  var state = bank.transactions.findOne({_id: t._id}).state;
  print(state + ": A has " + a.balance + ", B has " + b.balance + ", " + marks + " marked");
}

var t = begin();
transfer(t);
transfer(t);
setState(t, "committed");
release(t, t.source, 0);
release(t, t.destination, 0);
setState(t, "done");
report(t);

var t = begin();
transfer(t);
setState(t, "canceling");
release(t, t.source, t.value);
release(t, t.destination, -t.value);
setState(t, "canceled");
report(t);
