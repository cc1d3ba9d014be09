"""`python -m tests.fuzz TARGET [SECONDS]` prints each fault once. The corpus is temporary."""

import os
import sys
import traceback
from pathlib import Path
from tempfile import mkdtemp

import atheris

name, seconds = sys.argv[1], (sys.argv[2:] or ["600"])[0]
atheris.instrument_imports(include=["mongoemu", "mongoemu_wire", "mongoemu_storage"]).__enter__()

from tests.fuzz.targets import TARGETS  # noqa: E402 (it has to be instrumented)

target, samples = TARGETS[name]
seen = set()


def attempt(data):
    try:
        target(data)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1][:2], type(error)
        if place not in seen:
            seen.add(place)
            print(f"input: {data.hex()}\n{traceback.format_exc()}", flush=True)


os.chdir(corpus := mkdtemp(prefix="mongoemu-fuzz-"))
for number, sample in enumerate(samples):
    Path(str(number)).write_bytes(sample)
options = [f"-max_total_time={seconds}", "-timeout=30", "-verbosity=0", "-print_final_stats=1"]
atheris.Setup([sys.argv[0], corpus, *options], attempt)
atheris.Fuzz()
