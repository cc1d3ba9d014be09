"""Documents cut down to the fields that a script reads, as each costs time to hand over."""

import re

from mongoemu_storage.values.types import Document

_THIS = r"\bthis\b(?:\.(\w++)(?![$\\]|[\s)]*(?:\?\.)?[(`]))?"  # with a field that is not called
_OTHER_WAYS_IN = r"\b(?:obj|eval|Function|constructor|globalThis)\b|\\u"


def fields_read(source: str) -> set[str] | None:
    """None unless the script's only use of its document is to write `this.name`."""
    names = set(re.findall(_THIS, source))
    return None if "" in names or re.search(_OTHER_WAYS_IN, source) else names


def narrowed(documents: list[Document], names: set[str] | None) -> list[Document]:
    if names is None:
        return documents
    return [{name: each[name] for name in names if name in each} for each in documents]
