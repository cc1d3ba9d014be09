"""Watch a database through a collection's whole life, then resume and filter.

python examples/change_streams.py
"""

import pymongo

import mongoemu


def watch_a_life(client):
    db = client.phoenix
    with db.watch([], max_await_time_ms=60_000) as stream:
        db.test.insert_one({"a": 2})
        db.test.update_one({"a": 2}, {"$set": {"msg": "hello"}})
        db.test.insert_one({"a": 1})
        db.test.delete_one({"a": 1})
        db.test.rename("test1")
        db.test1.drop()
        client.drop_database("phoenix")
        events = list(stream)  # it ends at the invalidate
        for event in events:
            print(f"{event['operationType']:<13} {event['_id']['_data'][:26]}...")
        print("the stream is", "open" if stream.alive else "closed")

    with db.watch(resume_after=events[0]["_id"]) as stream:
        print("resumed after the first event:", stream.next()["updateDescription"]["updatedFields"])


def filter_on_the_server(client):
    users = client.app.users
    wanted = {"$or": [{"fullDocument.username": "alice"}, {"operationType": "delete"}]}
    with users.watch([{"$match": wanted}]) as stream:
        users.insert_many([{"_id": 1, "username": "bob"}, {"_id": 2, "username": "alice"}])
        users.delete_one({"username": "bob"})
        for event in (stream.next(), stream.next()):
            print("filtered:", event["operationType"], event["documentKey"])


def watch_a_transaction(client):
    orders = client.app.orders
    with orders.watch() as stream, client.start_session() as session:
        with session.start_transaction():
            orders.insert_one({"total": 60}, session=session)
        event = stream.next()
        print(f"lsid has {' and '.join(event['lsid'])}; txnNumber is {event['txnNumber']}")


if __name__ == "__main__":
    with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
        watch_a_life(client)
        filter_on_the_server(client)
        watch_a_transaction(client)
