"""`python -m tests.compat.page` rewrites the lists in docs/compatibility.md from the registries."""

import re
import textwrap
from pathlib import Path

from mongoemu.commands.table import all_commands
from mongoemu.commands.unavailable import MONGODB_HAS
from mongoemu.query.accumulators import ACCUMULATORS
from mongoemu.query.expressions.parser import all_operators
from mongoemu.query.expressions.strings.encrypted import MISSING_OPERATORS
from mongoemu.query.filters.parser import PATH_OPERATORS, TOP_LEVEL_OPERATORS
from mongoemu.query.pipeline.registry import all_stages
from mongoemu.query.stages.unavailable import MISSING_STAGES, REFUSALS
from mongoemu.query.updates.modifications import OPERATORS
from mongoemu.query.windows import WINDOW_FUNCTIONS
from mongoemu.versions import DEFAULT, VERSIONS, profile_of

PAGE = Path(__file__).parents[2] / "docs" / "compatibility.md"
_GENERATED = re.compile(
    r"(?<=<!-- made by python -m tests.compat.page -->\n).*(?=<!-- end -->)", re.S
)


def _lists(version):
    commands = {command.name for command in all_commands(version)}  # these register stages too
    stages = all_stages().of(version).keys()
    operators = all_operators(version).keys()
    missing = {name for name, span in MONGODB_HAS.items() if version in span}
    return {
        "Commands": commands - profile_of(version).disabled_commands.keys(),
        "Query operators": {*PATH_OPERATORS, *TOP_LEVEL_OPERATORS},
        "Update operators": {*OPERATORS},
        "Stages": stages - {*REFUSALS, *MISSING_STAGES},
        "Expressions": operators - {*MISSING_OPERATORS},
        "Accumulators": {*ACCUMULATORS.of(version)},
        "Window functions": {*WINDOW_FUNCTIONS.of(version)},
        "Missing commands, refused by name": missing - commands,
        "Missing stages, refused by name": stages & {*MISSING_STAGES},
        "Missing expressions, refused by name": operators & {*MISSING_OPERATORS},
        "Stages refused as mongod refuses them outside Atlas": stages & {*REFUSALS},
    }


def _field_paths(kind, path):
    kind = getattr(kind, "inner", kind)
    for name, inner in getattr(kind, "kinds", {}).items():
        yield f"{path}.{name}"
        yield from _field_paths(inner, f"{path}.{name}")


def _command_fields(version):
    """Of the commands that every version has. A field that they all take is named alone."""
    commands = [each for each in all_commands(version) if all(v in each.span for v in VERSIONS)]
    fields = {command.name: command.fields.in_version(version) for command in commands}
    generic = fields["ping"].kinds.keys()
    paths = {path for name, own in fields.items() for path in _field_paths(own, name)}
    return {*generic, *(path for path in paths if path.split(".")[1] not in generic)}


def _listed(names):
    public = sorted((name for name in names if not name.startswith("$_")), key=str.lower)
    return [f"`{name}`" for name in public]


def _version_table():
    lists = {v: {**_lists(v), "Fields of commands": _command_fields(v)} for v in VERSIONS}
    yield "| not in every version | only in | |\n|---|---|---|"
    for title in lists[DEFAULT.version]:
        groups = {}
        for name in set().union(*(each[title] for each in lists.values())):
            having = tuple(version for version in VERSIONS if name in lists[version][title])
            groups.setdefault(having, []).append(name)
        for having in sorted(groups.keys() - {VERSIONS}):
            if listed := _listed(groups[having]):
                yield f"| {title} | {', '.join(having)} | {' '.join(listed)} |"


def current_text():
    paragraphs = []
    for title, names in _lists(DEFAULT.version).items():
        if listed := _listed(names):
            text = f"**{title}** ({len(listed)}): {' '.join(listed)}"
            paragraphs.append(textwrap.fill(text, 100))
    paragraphs.append("\n".join(_version_table()))
    return _GENERATED.sub(lambda _: "\n" + "\n\n".join(paragraphs) + "\n\n", PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_text())
