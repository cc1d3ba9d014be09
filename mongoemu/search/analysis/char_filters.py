"""Character filters, which change a text before it is tokenized."""

import html
import re
from collections.abc import Callable, Collection

from mongoemu.search.analysis.analyzer import MOST_TOKENS, CharFilter, Span, too_many_tokens
from mongoemu.search.analysis.folding import normalizer

_INLINE_TAGS = frozenset(
    """a abbr acronym b basefont bdo big cite code dfn em font i img input kbd label q s samp
    select small span strike strong sub sup textarea tt u var""".split()  # noqa: SIM905
)
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<[!?][^<>]*+>"
    r"|<(?P<hidden>script|style)\b.*?(?:</(?P=hidden)\s*>|\Z)"
    r"|</?(?P<tag>[a-z][\w:.-]*+)[^<>]*+>|(?P<entity>&#?\w{1,32};)",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)


def _replacing(pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> CharFilter:
    def apply(text: str) -> tuple[str, list[Span]]:
        parts: list[str] = []
        origins: list[Span] = []

        def keep(start: int, end: int) -> None:
            parts.append(text[start:end])
            origins.extend(zip(range(start, end), range(start + 1, end + 1)))

        reached = 0
        for found in pattern.finditer(text):
            if (new := replacement(found)) != found[0]:
                keep(reached, found.start())
                parts.append(new)
                origins.extend([found.span()] * len(new))
                reached = found.end()
                if len(origins) > 4 * MOST_TOKENS:
                    raise too_many_tokens()
        keep(reached, len(text))
        return "".join(parts), origins

    return apply


def mapping(replacements: dict[str, str]) -> CharFilter:
    longest_first = sorted(replacements, key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)))
    return _replacing(pattern, lambda found: replacements[found[0]])


def html_strip(kept_tags: Collection[str]) -> CharFilter:
    def replacement(found: re.Match[str]) -> str:
        if found["entity"]:
            return html.unescape(found[0]).replace("\xa0", " ")
        tag = (found["tag"] or found["hidden"] or "").lower()
        if not tag:
            return found["data"] or ""
        return found[0] if tag in kept_tags else "" if tag in _INLINE_TAGS else "\n"

    return _replacing(_MARKUP, replacement)


def icu_normalize() -> CharFilter:
    return _replacing(re.compile("[^\t-\r -/]+"), lambda run: normalizer("NFKCCasefold")(run[0]))
