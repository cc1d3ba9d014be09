"""Times the same work on mongod ($MONGOD, or on PATH) and on mongoemu, and prints tables."""

import argparse
import compileall
import re
import time
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from benchmarks.chart import chart
from tests.compat.client import Client
from tests.mongod import running_mongod

CHARTED = ("suite", "short", "bulk", "drivers", "whole_server")
ALONE = ("controls", "growth", "members", "search")  # mongod has nothing to compare with
GROUPS = (*CHARTED, "features", *ALONE)
BASELINE = "7.0.34"  # as docs/performance.md says
ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"


def amount(value, unit):
    if unit == "B":
        return f"{value / 1e6:.0f} MB"
    scale, name = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {name}"


def cell(name):
    return name.replace("$", r"\$")  # two of them on a line would be set as a formula


def comparison(rows, kept):
    yield "| work | mongod | mongoemu | ratio |\n|---|--:|--:|--:|"
    for row in rows:
        kept.append(row)
        figures = " | ".join(amount(value, row.unit) for value in (row.mongod, row.mongoemu))
        ratio = f"{row.ratio:.2f}" if row.ratio >= 1 else f"**{row.ratio:.2f}**"
        yield f"| {cell(row.name)} | {figures} | {ratio} |"
    if len(ratios := [row.ratio for row in kept if "(against" not in row.name]) > 1:
        yield f"| geometric mean | | | {geometric_mean(ratios):.2f} |"


def figures(rows, _):
    yield "| measure | mongoemu | target |\n|---|--:|--:|"
    for figure in rows:
        yield f"| {cell(figure.name)} | {figure.measured} | {figure.target} |"


def check_baseline():
    """A debug build, such as conda-forge's 8.x, would flatter mongoemu."""
    with running_mongod() as (port, _), Client(port) as client:
        build = client.run({"buildInfo": 1})
    if build["debug"] or build["version"] != BASELINE:
        found = f"a {'debug' if build['debug'] else 'release'} build of {build['version']}"
        raise SystemExit(f"--publish needs a release build of mongod {BASELINE}, not {found}")


def publish(tables, rows):
    page = DOCS / "performance.md"
    text = page.read_text()
    for group, lines in tables.items():
        before, _, rest = text.partition(start := f"<!-- {group} -->\n")
        text = before + start + "\n".join(lines) + rest[rest.index("\n<!-- end -->") :]
    page.write_text(text)
    if rows.keys() >= {*CHARTED}:
        rows["bulk"] = [row for row in rows["bulk"] if row.name.endswith(", 20,000")]
        timed = [row for group in CHARTED for row in rows[group] if row.unit == "s"]
        (DOCS / "performance.svg").write_text(chart([r for r in timed if "against" not in r.name]))


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("group", nargs="*", help=f"of {', '.join(GROUPS)}; default: all")
parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="for rows' names")
parser.add_argument(
    "--publish", action="store_true", help="rewrite docs/performance.md and its chart"
)
options = parser.parse_args()
if options.publish and options.only.pattern:
    parser.error("--publish rewrites whole tables, so it cannot go with --only")
if unknown := set(options.group) - set(GROUPS):
    parser.error(f"no such group: {', '.join(sorted(unknown))}")
if options.publish:
    check_baseline()
for package in ("mongoemu", "storage", "wire"):  # as pip does when it installs them
    compileall.compile_dir(ROOT / package, quiet=1)
tables, rows = {}, {}
for group in options.group or GROUPS:
    print(f"\n{group}\n")
    started = time.monotonic()
    tables[group], rows[group] = [], []
    measured = import_module(f"benchmarks.{group}").measure(options.only.search)
    for line in (figures if group in ALONE else comparison)(measured, rows[group]):
        print(line, flush=True)
        tables[group].append(line)
    print(f"\n{time.monotonic() - started:.0f} s")
if options.publish:
    publish(tables, rows)
