"""Cuts documents down to the fields that a script reads, since passing a field to it takes time."""

import re

from mongoemu_storage.values.types import Document

# `this`, or `this.name` if not a call.
_THIS = r"\bthis\b(?:\.(\w++)(?![$\\]|[\s)]*(?:\?\.)?[(`]))?"
_OTHER_WAYS_IN = r"\b(?:obj|eval|Function|constructor|globalThis)\b|\\u"


def fields_read(source: str) -> set[str] | None:
    """The fields that a script reads; None unless it uses its document only as `this.name`."""
    names = set(re.findall(_THIS, source))
    return None if "" in names or re.search(_OTHER_WAYS_IN, source) else names


def narrowed(documents: list[Document], names: set[str] | None) -> list[Document]:
    if names is None:
        return documents
    return [{name: each[name] for name in names if name in each} for each in documents]
