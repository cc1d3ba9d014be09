"""`python -m tests.compat.page` rewrites the lists in docs/compatibility.md from the registries."""

import re
import textwrap
from pathlib import Path

from mongoemu.commands.table import all_commands
from mongoemu.commands.unavailable import MONGODB_HAS
from mongoemu.query.accumulators import ACCUMULATORS
from mongoemu.query.expressions.parser import all_operators
from mongoemu.query.filters.parser import PATH_OPERATORS, TOP_LEVEL_OPERATORS
from mongoemu.query.pipeline.registry import all_stages
from mongoemu.query.stages.unavailable import MISSING_STAGES, REFUSALS
from mongoemu.query.updates.modifications import OPERATORS
from mongoemu.query.windows import WINDOW_FUNCTIONS

PAGE = Path(__file__).parents[2] / "docs" / "compatibility.md"
_GENERATED = re.compile(
    r"(?<=<!-- made by python -m tests.compat.page -->\n).*(?=<!-- end -->)", re.S
)


def _lists():
    commands = {
        command.name for command in all_commands("8.0")
    }  # some register stages as they load
    return {
        "Commands": commands,
        "Query operators": {*PATH_OPERATORS, *TOP_LEVEL_OPERATORS},
        "Update operators": OPERATORS,
        "Stages": all_stages().keys() - {*REFUSALS, *MISSING_STAGES},
        "Expressions": all_operators("8.0"),
        "Accumulators": ACCUMULATORS,
        "Window functions": WINDOW_FUNCTIONS,
        "Missing commands, refused by name": {*MONGODB_HAS} - commands,
        "Missing stages, refused by name": MISSING_STAGES,
        "Stages refused as mongod refuses them outside Atlas": REFUSALS,
    }


def current_text():
    paragraphs = []
    for title, names in _lists().items():
        public = sorted((name for name in names if not name.startswith("$_")), key=str.lower)
        listed = " ".join(f"`{name}`" for name in public)
        paragraphs.append(textwrap.fill(f"**{title}** ({len(public)}): {listed}", 100) + "\n")
    return _GENERATED.sub(lambda _: "\n" + "\n".join(paragraphs) + "\n", PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(current_text())
