"""Times the same work on mongod ($MONGOD, or on PATH) and on mongoemu, and prints a table."""

import argparse
import re
from importlib import import_module
from statistics import geometric_mean

GROUPS = ("short", "bulk", "features", "drivers", "whole_server", "growth")


def amount(value, unit):
    if unit == "B":
        return f"{value / 1e6:.0f} MB"
    scale, name = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {name}"


def print_comparison(group, rows):
    print(f"\n| {group} | mongod | mongoemu | ratio |\n|---|--:|--:|--:|")
    ratios = []
    for row in rows:
        figures = (amount(value, row.unit) for value in (row.mongod, row.mongoemu))
        print(f"| {row.name} | {' | '.join(figures)} | {row.ratio:.2f} |", flush=True)
        ratios.append(row.ratio)
    if ratios:
        print(f"| **geometric mean** | | | **{geometric_mean(ratios):.2f}** |")


def print_figures(group, figures):
    print(f"\n| {group} | mongoemu | target |\n|---|--:|--:|")
    for figure in figures:
        print(f"| {figure.name} | {figure.measured} | {figure.target} |", flush=True)


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("group", nargs="*", help=f"of {', '.join(GROUPS)}; default: all")
parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="for rows' names")
options = parser.parse_args()
for group in options.group or GROUPS:
    show = print_figures if group == "growth" else print_comparison
    show(group, import_module(f"benchmarks.{group}").measure(options.only.search))
