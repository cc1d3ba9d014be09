"""Play random mixes on mongod and on mongoemu, and print those that end differently.

A mix that differs is played on mongod up to four more times, since commands that wait there may
resume in either order. `--record` keeps the mixes that mongod ends alike three times, as tests.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import mongoemu
from tests.compat.client import Client
from tests.differential.locks.mixes import mixes
from tests.differential.locks.playing import mongod_player, mongoemu_player
from tests.mongod import reference_mongod


def compare(steps, theirs, ours):
    expected, actual = theirs.play(steps), ours.play(steps)
    if expected == actual:
        return "same"
    if any(theirs.play(steps) == actual for _ in range(4)):
        return "same on another run of mongod"
    for number, (step, wanted, got) in enumerate(zip(steps, expected, actual)):
        print(f"{number:2} {step:20} {wanted}" + (f"   BUT OURS: {got}" if got != wanted else ""))
    print(flush=True)
    return "different"


def record(all_mixes, theirs):
    with Path(__file__).with_name("recorded.jsonl").open("w") as file:
        for steps in all_mixes:
            first, *others = (theirs.play(steps) for _ in range(3))
            if others == [first, first]:
                print(json.dumps(list(zip(steps, first))), file=file)


def main(options):
    chosen = mixes(options.seed, options.count)
    with reference_mongod() as port, Client(port) as observer, mongoemu.Server() as server:
        theirs, ours = mongod_player(port, observer), mongoemu_player(server)
        if options.record:
            return record(chosen, theirs)
        tally = Counter(compare(steps, theirs, ours) for steps in chosen)
    print(f"seed {options.seed}:", ", ".join(f"{n} {verdict}" for verdict, n in tally.items()))
    return bool(tally["different"])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--count", type=int, default=200)
parser.add_argument("--record", action="store_true")
sys.exit(main(parser.parse_args()))
