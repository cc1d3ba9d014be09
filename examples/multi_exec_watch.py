"""Redis's MULTI, EXEC and WATCH, in MongoDB's terms."""

from concurrent.futures import ThreadPoolExecutor

import pymongo
from pymongo import UpdateOne
from pymongo.errors import BulkWriteError, OperationFailure

import mongoemu

CLIENTS, INCREMENTS = 8, 250


def multi_exec(keys):
    """The statements run back to back, and one that fails does not stop the others."""
    keys.insert_many([{"_id": "a", "n": 1}, {"_id": "b", "n": "text"}, {"_id": "c", "n": 1}])
    queued = [UpdateOne({"_id": key, "$isolated": 1}, {"$inc": {"n": 1}}) for key in "abc"]
    try:
        keys.bulk_write(queued, ordered=False)
    except BulkWriteError as error:
        failed = [failure["index"] for failure in error.details["writeErrors"]]
        print(f"EXEC: failed {failed}, values {[key['n'] for key in keys.find()]}")


def watch(client, keys):
    """A transaction watches a document by writing it."""
    with client.start_session() as session:
        try:
            with session.start_transaction():
                keys.update_one({"_id": "c"}, {"$set": {"n": 100}}, session=session)
                keys.update_one({"_id": "a"}, {"$inc": {"n": 1}})  # another client
                keys.update_one({"_id": "a"}, {"$inc": {"version": 1}}, session=session)
        except OperationFailure as error:
            transient = error.has_error_label("TransientTransactionError")
            print(
                f"WATCH: error {error.code}, transient {transient}, c is {keys.find_one('c')['n']}"
            )


def increment_in_transaction(keys):
    def read_and_write(session):
        value = keys.find_one("counter", session=session)["n"]
        keys.update_one({"_id": "counter"}, {"$set": {"n": value + 1}}, session=session)

    with keys.database.client.start_session() as session:
        session.with_transaction(read_and_write)


def increment_guarded_by_version(keys):
    while True:
        seen = keys.find_one("counter")
        unchanged = {"_id": "counter", "version": seen["version"]}
        if keys.find_one_and_update(
            unchanged, {"$set": {"n": seen["n"] + 1}, "$inc": {"version": 1}}
        ):
            return


def count_up(keys, increment):
    keys.replace_one({"_id": "counter"}, {"n": 0, "version": 0}, upsert=True)
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(increment, [keys] * (CLIENTS * INCREMENTS)))
    print(f"INCR by {increment.__name__}: {keys.find_one('counter')['n']}")


with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
    multi_exec(client.redis.keys)
    watch(client, client.redis.keys)
    count_up(client.redis.keys, increment_in_transaction)
    count_up(client.redis.keys, increment_guarded_by_version)
