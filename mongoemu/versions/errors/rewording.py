"""The code raises 8.0's errors. These rules turn them into another version's in the reply."""

import re
from collections import defaultdict
from typing import NamedTuple

from mongoemu_storage.values.errors import MongoError

ANY_CODE = 0
CAUSE = " :: caused by :: "


class Rule(NamedTuple):
    """Changes an error that has this `code` and whose message matches `pattern`."""

    code: int
    pattern: str = ""
    text: str | None = None  # the replacement for `re.sub`; may hold `<command>` and `<ns>`
    new_code: int | None = None
    commands: tuple[str, ...] = ()  # if given, the rule applies to these commands only


class Rewording:
    """Applies the rules for an error's code in order, and then those for any code."""

    def __init__(self, *rules: Rule) -> None:
        self._by_code: dict[int, list[Rule]] = defaultdict(list)
        for rule in rules:
            self._by_code[rule.code].append(rule)

    def __call__(self, error: MongoError, command: str = "", namespace: object = "") -> MongoError:
        code, message = error.code, error.message
        for rule in (*self._by_code.get(code, ()), *self._by_code.get(ANY_CODE, ())):
            is_meant = command in rule.commands or not rule.commands
            if is_meant and re.search(rule.pattern, message, re.DOTALL):
                code = rule.new_code or code
                if rule.text is not None:
                    shown = str(namespace).replace("\\", r"\\")
                    text = rule.text.replace("<command>", command).replace("<ns>", shown)
                    message = re.sub(rule.pattern, text, message, flags=re.DOTALL)
        if code == error.code and message == error.message:
            return error
        reworded = MongoError(code, message, **error.details)
        reworded.leading = error.leading
        return reworded
