"""A queue's workers go through 100 failovers, half of which roll writes back."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pymongo

from tests.waiting import until

FAILOVERS = 100


def test_no_message_is_lost_and_none_is_sent_twice(server, client):
    inbox, outbox = client.inbox.queue, client.outbox.queue
    client.outbox.create_collection("queue")
    is_done = threading.Event()

    def move(session):
        if message := inbox.find_one_and_delete({}, session=session):
            outbox.insert_one({"of": message["_id"]}, session=session)
        return message

    def work():
        with client.start_session() as session:
            while session.with_transaction(move) or not is_done.wait(0.002):
                pass

    def sent_by(member):
        with pymongo.MongoClient(member.uri) as direct:
            return direct.outbox.queue.estimated_document_count()

    with ThreadPoolExecutor() as pool, pymongo.MongoClient(server.uri) as producer:
        workers = [pool.submit(work) for _ in range(2)]
        try:
            for number in range(FAILOVERS):
                messages = [{"_id": number * 4 + each} for each in range(4)]
                with server.hold("commitTransaction", times=None):
                    producer.inbox.queue.insert_many(messages)
                    before = sent_by(server.primary)
                    for member in server.secondaries if number % 2 else ():
                        member.pause()
                if number % 2:
                    until(lambda sent=before: sent_by(server.primary) > sent)
                server.failover()
                for member in server.secondaries:
                    member.resume()
            until(lambda: inbox.find_one() is None)
        finally:
            is_done.set()
        for worker in workers:
            worker.result(60)
    assert sorted(message["of"] for message in outbox.find()) == list(range(FAILOVERS * 4))
