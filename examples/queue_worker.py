"""A queue worker in four designs. It is killed in each one's window, and so is the server."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pymongo

MESSAGES, FATAL_MESSAGE = 5, 2


def send(client, message, session=None):
    client.outbox.queue.insert_one(
        {"of": message["_id"], "text": message["text"].upper()}, session=session
    )


def acknowledge_then_send(client, reached):
    while message := client.inbox.queue.find_one_and_delete({}):
        reached("acknowledged", message)
        send(client, message)


def send_then_acknowledge(client, reached):
    while message := client.inbox.queue.find_one():
        send(client, message)
        reached("sent", message)
        client.inbox.queue.delete_one({"_id": message["_id"]})


def checkpoint(client, reached):
    for unfinished in client.inbox.checkpoint.find():
        send(client, unfinished)
        client.inbox.checkpoint.delete_one({})
    while message := client.inbox.queue.find_one_and_delete({}):
        reached("acknowledged", message)
        client.inbox.checkpoint.insert_one(message)
        reached("saved", message)
        send(client, message)
        reached("sent", message)
        client.inbox.checkpoint.delete_one({})


def one_transaction(client, reached):
    def move(session):
        if message := client.inbox.queue.find_one_and_delete({}, session=session):
            reached("acknowledged", message)
            send(client, message, session)
            reached("sent", message)
        return message

    with client.start_session() as session:
        while message := session.with_transaction(move):
            reached("committed", message)


def work(uri, design, fatal_step):
    def reached(step, message):
        if (step, message["_id"]) == (fatal_step, FATAL_MESSAGE):
            os.kill(os.getpid(), signal.SIGKILL)

    with pymongo.MongoClient(uri) as client:
        design(client, reached)


@contextmanager
def server_until_killed(folder):
    command = [sys.executable, "-m", "mongoemu", "--port", "0", "--dbpath", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def run_worker(*arguments):
    worker = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    worker.start()
    worker.join()


def try_design(design, fatal_step):
    with tempfile.TemporaryDirectory() as folder:
        with server_until_killed(folder) as uri:
            with pymongo.MongoClient(uri) as client:
                client.inbox.queue.insert_many({"_id": n, "text": "hi"} for n in range(MESSAGES))
            run_worker(uri, design, fatal_step)
        with server_until_killed(folder) as uri:
            run_worker(uri, design, None)
            with pymongo.MongoClient(uri) as client:
                sent = [message["of"] for message in client.outbox.queue.find()]
    lost, twice = MESSAGES - len(set(sent)), len(sent) - len(set(sent))
    print(f"{design.__name__}, killed when {fatal_step}: {lost} lost, {twice} twice")


if __name__ == "__main__":
    try_design(acknowledge_then_send, "acknowledged")
    try_design(send_then_acknowledge, "sent")
    for step in ("acknowledged", "saved", "sent"):
        try_design(checkpoint, step)
    for step in ("sent", "committed"):
        try_design(one_transaction, step)
