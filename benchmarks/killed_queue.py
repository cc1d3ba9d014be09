"""Moves messages between two databases while worker and server are killed again and again.

python -m benchmarks.killed_queue [--messages 200000] [--kills 20] [--batch 10]
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from itertools import islice

import pymongo
from pymongo.errors import PyMongoError

from tests.mongod import free_port
from tests.processes import server_process


def send(client, messages, session):
    outputs = [{"of": message["_id"], "text": message["text"].upper()} for message in messages]
    client.outbox.queue.insert_many(outputs, session=session)


def queue_worker(client, session, batch):
    """Acknowledges and sends in one transaction."""

    def move(session):
        if messages := list(client.inbox.queue.find(limit=batch, session=session)):
            taken = {"_id": {"$in": [message["_id"] for message in messages]}}
            client.inbox.queue.delete_many(taken, session=session)
            send(client, messages, session)

    while True:
        session.with_transaction(move)


def stream_consumer(client, session, batch):
    """Stores its resume token in the same transaction as its output."""

    def store(session):
        client.outbox.position.replace_one({}, {"token": events[-1]["_id"]}, session=session)
        send(client, [event["fullDocument"] for event in events], session)

    token = client.outbox.position.find_one()["token"]
    with client.inbox.queue.watch(resume_after=token, max_await_time_ms=50) as stream:
        while True:
            if events := list(islice(iter(stream.try_next, None), batch)):
                session.with_transaction(store)


def connect(port):
    return pymongo.MongoClient(port=port, heartbeatFrequencyMS=500)


def work(design, port, batch):
    with connect(port) as client:
        while True:
            with suppress(PyMongoError), client.start_session() as session:
                client.admin.command("killAllSessions", [])  # the last worker's open transaction
                design(client, session, batch)


def fill(client, messages):
    client.inbox.create_collection("queue")
    client.outbox.create_collection("queue")
    with client.inbox.queue.watch() as stream:
        client.outbox.position.insert_one({"token": stream.resume_token})
    client.inbox.queue.insert_many({"_id": n, "text": f"message {n}"} for n in range(messages))


def wait_for_output(client, count):
    while client.outbox.queue.estimated_document_count() < count:
        time.sleep(0.01)


def run(design, messages, kills, batch):
    """The numbers of messages lost and sent twice."""
    port, seeded = free_port(), random.Random(1)
    victims = seeded.sample(["worker", "server"] * kills, 2 * kills)
    moments = sorted(seeded.sample(range(int(messages * 0.95)), 2 * kills))

    def start_worker():
        process = multiprocessing.get_context("spawn").Process(
            target=work, args=(design, port, batch), daemon=True
        )
        process.start()
        return process

    with tempfile.TemporaryDirectory() as folder, ExitStack() as server, connect(port) as client:
        server.enter_context(server_process("--dbpath", folder, port=port))
        fill(client, messages)
        worker = start_worker()
        for moment, victim in zip(moments, victims):
            wait_for_output(client, moment)
            if victim == "worker":
                worker.kill()
                worker.join()
                worker = start_worker()
            else:
                server.close()
                server.enter_context(server_process("--dbpath", folder, port=port))
        wait_for_output(client, messages)
        worker.kill()
        worker.join()
        sent = [message["of"] for message in client.outbox.queue.find()]
    return messages - len(set(sent)), len(sent) - len(set(sent))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--kills", type=int, default=20, help="of each process")
    parser.add_argument("--batch", type=int, default=10, help="messages a transaction")
    options = parser.parse_args()
    faults = 0
    for design in (queue_worker, stream_consumer):
        started = time.monotonic()
        lost, twice = run(design, options.messages, options.kills, options.batch)
        print(f"{design.__name__}: {lost} lost, {twice} twice, {time.monotonic() - started:.0f} s")
        faults += lost + twice
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
