"""The regular expressions of custom analyzers. They are Java's, whose syntax PCRE2 shares."""

import re

from mongoemu.query.libraries import load_pcre2
from mongoemu.search.analysis.analyzer import Span
from mongoemu.search.syntax import Spec, invalid

_REFERENCE = re.compile(r"\\(.)|\$(\d)", re.DOTALL)


class JavaPattern:
    def __init__(self, spec: Spec) -> None:
        load_pcre2()
        import pcre2

        self._failure = pcre2.LibraryError
        try:
            self._compiled = pcre2.compile(spec.string(), pcre2.ASCII, jit=False)
        except pcre2.LibraryError as error:
            spec.fail(f"is not a valid regular expression: {error}")
        self.groups: int = self._compiled.groups

    def matches(self, text: str) -> list[list[Span]]:
        """For each match, the span of the whole and of each group. An unset one is (-1, -1)."""
        groups = range(self.groups + 1)
        try:
            return [list(map(found.span, groups)) for found in self._compiled.finditer(text)]
        except self._failure as error:
            raise invalid(f"a custom analyzer's regular expression gave up: {error}") from None

    def check_replacement(self, spec: Spec) -> str:
        for _, number in _REFERENCE.findall(spec.string()):
            if number and int(number) > self.groups:
                spec.fail(f"refers to group {number}, which the pattern does not have")
        return spec.string()

    def replace(self, text: str, replacement: str, most: int | None) -> str:
        parts, reached = [], 0
        for groups in self.matches(text)[:most]:
            parts += [text[reached : groups[0][0]], _expanded(replacement, text, groups)]
            reached = groups[0][1]
        return "".join(parts) + text[reached:]


def _expanded(replacement: str, text: str, groups: list[Span]) -> str:
    return _REFERENCE.sub(lambda ref: ref[1] or text[slice(*groups[int(ref[2])])], replacement)
