"""Errors are raised as 8.0 has them, and put in another version's words as they leave."""

import re
from collections import defaultdict
from typing import NamedTuple

from mongoemu_storage.values.errors import MongoError

ANY_CODE = 0
CAUSE = " :: caused by :: "


class Rule(NamedTuple):
    """An error with the `code`, in whose message the pattern is found, gets these changes."""

    code: int
    pattern: str = ""
    text: str | None = None  # as for `re.sub`; `<ns>` stands for the command's namespace
    new_code: int | None = None


class Rewording:
    """Applies the rules for an error's code in order, and then those for any code."""

    def __init__(self, *rules: Rule) -> None:
        self._by_code: dict[int, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._by_code[rule.code].append(rule)

    def __call__(self, error: MongoError, namespace: object = "") -> MongoError:
        code, message = error.code, error.message
        for rule in (*self._by_code.get(code, ()), *self._by_code.get(ANY_CODE, ())):
            if found := re.search(rule.pattern, message, re.DOTALL):
                code = rule.new_code or code
                if rule.text is not None:
                    text = str(namespace).join(map(found.expand, rule.text.split("<ns>")))
                    message = message[: found.start()] + text + message[found.end() :]
        if code == error.code and message == error.message:
            return error
        reworded = MongoError(code, message, **error.details)
        reworded.leading = error.leading
        return reworded
