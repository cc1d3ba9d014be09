"""Send random cases to mongod and to mongoemu, and print those that they answer differently.

Each case runs on a collection without indexes and on one with them. Values, their types, the
order of fields and error codes must be the same; messages that differ are counted apart.
Only what MongoDB leaves open is set aside:

- Sorts end in `_id`, and sets are sorted. Results whose order is still open are compared as bags.
- An upsert takes several equalities from its filter in any order, and makes up an `_id`.
- Of values that are equal, `distinct` over an index gives any.
- Which document's fault is met first, if any, depends on the plan. So if a case fails on either
  server with indexes, it is compared again with a hint to scan the collection.
- On some runs and not on others, mongod meets a `find`'s error while it plans, and so leaves the
  executor out of the message. It is then asked again with that hint, which rules planning out.
- Stages take documents in turn or a batch at a time. So if both servers fail, but differently, and
  they agree on each document alone, the case is counted apart.

A case that makes mongod crash is counted and skipped.
"""

import argparse
import sys
from collections import Counter
from contextlib import ExitStack

import mongoemu
from mongoemu.versions import DEFAULT, VERSIONS
from tests.compat.client import Client
from tests.compat.notation import show
from tests.differential.answers import INDEXED, PLAIN, Subject
from tests.differential.cases import rounds
from tests.mongod import of_version, running_mongod


class Mongod(ExitStack):
    """A mongod of our own, since some cases crash it."""

    def restart(self, version):
        self.close()
        port, _ = self.enter_context(running_mongod())
        self.client = self.enter_context(Client(of_version(port, version)))


def _failed_in_planning(expected, actual):
    executing = "Executor error during find command"
    return actual.message.startswith(executing) and actual.message.endswith(
        f":: {expected.message}"
    )


def compare(case, theirs, ours):
    """The verdict, and the collection and the answers that it is about."""
    verdict = ("same",)
    for collection in (PLAIN, INDEXED):
        expected, actual = theirs.answer(case, collection), ours.answer(case, collection)
        if expected != actual and collection == INDEXED and (expected.code or actual.code):
            expected, actual = (
                s.answer(case, INDEXED, hint={"$natural": 1}) for s in (theirs, ours)
            )
        if _failed_in_planning(expected, actual):
            expected = theirs.answer(case, collection, hint={"$natural": 1})
        if expected == actual:
            continue
        both_fail = expected.code and actual.code and case.documents is None
        if both_fail and list(theirs.answers_alone(case)) == list(ours.answers_alone(case)):
            return "another document's fault first", collection, expected, actual
        if expected[:2] != actual[:2]:
            return "different", collection, expected, actual
        if verdict == ("same",):
            verdict = "other message", collection, expected, actual
    return verdict


def report(case, round, verdict, collection, expected, actual):
    print(f"{verdict} on {collection}: {show(case.command)}")
    print(f"  documents {show(case.documents or round.documents)}")
    print(f"  mongod    {expected}\n  ours      {actual}", flush=True)


def main(seed, count, server_version):
    tally = Counter()
    server = mongoemu.Server(server_version=server_version)
    with Mongod() as mongod, server, Client(server.port) as client:
        mongod.restart(server_version)
        for round in rounds(seed, count):
            theirs, ours = Subject(mongod.client, round), Subject(client, round)
            for case in round.cases:
                try:
                    verdict, *details = compare(case, theirs, ours)
                except ConnectionError:
                    ours.answer(case, PLAIN)  # fails again if it was mongoemu that hung up
                    verdict, details = "crashed mongod", ()
                    mongod.restart(server_version)
                    theirs = Subject(mongod.client, round)
                tally[verdict] += 1
                if details:
                    report(case, round, verdict, *details)
    print(f"seed {seed}:", ", ".join(f"{number} {verdict}" for verdict, number in tally.items()))
    return bool(tally["different"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--server-version", choices=VERSIONS, default=DEFAULT.version)
    sys.exit(main(**vars(parser.parse_args())))
