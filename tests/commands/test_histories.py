"""Seeded interleavings of transactions and plain writes, checked against a simple model."""

import random

import pytest
from bson import Binary, Int64

import mongoemu
from tests.compat.client import Client

ACCOUNTS, OPENING_BALANCE = 150, 100


class Teller:
    """One session. `view` is what the model says that its open transaction sees."""

    def __init__(self, bank, number):
        self.bank = bank
        self.lsid = {"id": Binary(bytes([number]) * 16, 4)}
        self.number = 0
        self.view = None

    def run(self, command, db="test"):
        within = {"lsid": self.lsid, "txnNumber": Int64(self.number), "autocommit": False}
        return self.bank.client.run({**command, **within}, db)

    def begin(self):
        self.number += 1
        self.view, self.written, self.stale = dict(self.bank.balances), set(), set()
        assert self.run({"find": "c", "limit": 1, "startTransaction": True})["ok"]

    def transfer(self, source, target):
        """Everything moves, and the source is closed; the target is opened if need be."""
        amount = self.view.get(source, 0)
        credit = {"q": {"_id": target}, "u": {"$inc": {"balance": amount}}, "upsert": True}
        writes = [(target, {"update": "c", "updates": [credit]})]
        if source in self.view:
            writes.append(
                (source, {"delete": "c", "deletes": [{"q": {"_id": source}, "limit": 1}]})
            )
        if not amount:
            return
        for account, command in writes:
            reply = self.run(command)
            if not reply["ok"]:
                assert reply["code"] == 112
                assert account in self.stale or self.bank.is_held(account, self)
                self.view = None
                return
            assert account not in self.stale or account not in {*self.view, *self.bank.balances}
            assert not self.bank.is_held(account, self)
            self.written.add(account)
        self.view[target] = self.view.get(target, 0) + self.view.pop(source)

    def audit(self, order):
        reply = self.run({"find": "c", "sort": order, "batchSize": 40})
        found = reply["cursor"]["firstBatch"]
        while cursor := reply["cursor"]["id"]:
            self.bank.plain_write()
            reply = self.run({"getMore": cursor, "collection": "c", "batchSize": 40})
            found += reply["cursor"]["nextBatch"]
        assert sorted((a["_id"], a["balance"]) for a in found) == sorted(self.view.items())
        assert sum(self.view.values()) == ACCOUNTS * OPENING_BALANCE
        for field, direction in order.items():
            values = [account[field] for account in found]
            assert values == sorted(values, reverse=direction < 0)

    def end(self, commit):
        assert self.run({"commitTransaction" if commit else "abortTransaction": 1}, "admin")["ok"]
        view, self.view = self.view, None
        for account in self.written if commit else ():
            self.bank.changed(account, view.get(account))


class Bank:
    def __init__(self, client, seeded):
        self.client, self.seeded = client, seeded
        self.balances = dict.fromkeys(range(ACCOUNTS), OPENING_BALANCE)
        self.tellers = [Teller(self, number) for number in range(4)]
        client.run({"createIndexes": "c", "indexes": [{"key": {"balance": 1}, "name": "b"}]})
        accounts = [{"_id": n, "balance": balance} for n, balance in self.balances.items()]
        client.run({"insert": "c", "documents": accounts})

    def is_held(self, account, by_other_than=None):
        others = [t for t in self.tellers if t.view is not None and t is not by_other_than]
        return any(account in teller.written for teller in others)

    def changed(self, account, balance):
        self.balances[account] = balance
        if balance is None:
            del self.balances[account]
        for teller in self.tellers:
            if teller.view is not None:
                teller.stale.add(account)

    def plain_write(self):
        account = self.seeded.choice(sorted(self.balances))
        if not self.is_held(account):
            self.client.run(
                {"update": "c", "updates": [{"q": {"_id": account}, "u": {"$inc": {"visits": 1}}}]}
            )
            self.changed(account, self.balances[account])

    def step(self):
        seeded = self.seeded
        teller, chance = seeded.choice(self.tellers), seeded.random()
        if teller.view is None:
            teller.begin()
        elif chance < 0.6:
            teller.transfer(*seeded.sample(range(ACCOUNTS), 2))
        elif chance < 0.7:
            teller.audit(seeded.choice([{}, {"balance": 1}, {"balance": -1}, {"_id": -1}]))
        else:
            teller.end(commit=chance < 0.95)


@pytest.mark.parametrize("seed", range(4))
def test_snapshots_conflicts_and_events_follow_the_model(seed):
    # A tiny log, so that open transactions outlive the history that they started with.
    with mongoemu.Server(oplogSize=0.02) as server, Client(server.port) as client:
        bank = Bank(client, random.Random(seed))
        pipeline = [{"$changeStream": {}}]
        stream = client.run({"aggregate": "c", "pipeline": pipeline, "cursor": {}})["cursor"]["id"]
        replayed, tokens = dict(bank.balances), []
        for _ in range(500):
            bank.step()
            more = client.run({"getMore": stream, "collection": "c", "maxTimeMS": 0})
            for event in more["cursor"]["nextBatch"]:
                replay(event, replayed)
                tokens.append(event["_id"]["_data"])
            assert replayed == bank.balances
        found = client.run({"find": "c", "batchSize": 1000})["cursor"]["firstBatch"]
    assert {account["_id"]: account["balance"] for account in found} == bank.balances
    assert len(tokens) > 100 and tokens == sorted(set(tokens))


def replay(event, balances):
    account = event["documentKey"]["_id"]
    if event["operationType"] == "delete":
        del balances[account]
    else:
        fields = event.get("fullDocument") or event["updateDescription"]["updatedFields"]
        if "balance" in fields:
            balances[account] = fields["balance"]
