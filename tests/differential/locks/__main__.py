"""Play random mixes on mongod and on mongoemu, and print those that end differently.

A mix that differs is played on mongod up to four more times, since commands that wait there may
resume in either order. `--record` keeps those that agree at once, as tests.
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
    """The verdict, and mongod's outcomes."""
    expected, actual = theirs.play(steps), ours.play(steps)
    if expected == actual:
        return "same", expected
    if any(theirs.play(steps) == actual for _ in range(4)):
        return "same on another run of mongod", expected
    for number, (step, wanted, got) in enumerate(zip(steps, expected, actual)):
        print(f"{number:2} {step:20} {wanted}" + (f"   BUT OURS: {got}" if got != wanted else ""))
    print(flush=True)
    return "different", expected


def main(options):
    tally, agreed = Counter(), []
    with reference_mongod() as port, Client(port) as observer, mongoemu.Server() as server:
        theirs, ours = mongod_player(port, observer), mongoemu_player(server)
        for steps in mixes(options.seed, options.count):
            verdict, expected = compare(steps, theirs, ours)
            tally[verdict] += 1
            if verdict == "same":
                agreed.append(json.dumps(list(zip(steps, expected))) + "\n")
    if options.record:
        Path(__file__).with_name("recorded.jsonl").write_text("".join(agreed))
    print(f"seed {options.seed}:", ", ".join(f"{n} {verdict}" for verdict, n in tally.items()))
    return bool(tally["different"])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--count", type=int, default=200)
parser.add_argument("--record", action="store_true")
sys.exit(main(parser.parse_args()))
