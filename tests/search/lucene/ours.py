"""mongoemu's answers to the cases, in the form of Lucene's."""

import math

from mongoemu.search.analysis.built_in import built_in
from mongoemu.search.definitions.analyzers import custom_analyzer
from mongoemu.search.definitions.definition import read_definition
from mongoemu.search.index.contents import Contents
from mongoemu.search.queries.synonyms import Synonyms
from mongoemu.search.reader import Reader
from mongoemu.search.requests import SearchRequest
from mongoemu.search.syntax import Spec
from mongoemu_storage.records import Record
from mongoemu_storage.values.errors import MongoError
from tests.search.lucene import cases

REFUSED = "refused"


def tokens(definition, text):
    analyzer = (
        built_in(definition) if type(definition) is str else custom_analyzer(Spec(definition))
    )
    found = analyzer.tokens(text)
    terms, positions, _ = analyzer.terms(text)
    assert list(zip(terms, positions)) == [token[:2] for token in found]
    return [f"{token.term}@{token.position}" for token in found]


def index(documents):
    definition = {"mappings": {"fields": cases.FIELDS}, "analyzers": list(cases.CUSTOM.values())}
    contents = Contents(read_definition("search", Spec(definition)))
    for number, document in enumerate(documents):
        contents.put(number, Record(number, b"", document))
    return contents


def search(contents, request):
    def synonyms(_):
        return Synonyms(built_in("lucene.standard"), cases.SYNONYMS)

    try:
        answer = SearchRequest(request).answer(
            Reader("default", contents, synonyms, len), ["searchHighlights"]
        )
    except MongoError:
        return REFUSED
    hits = []
    for found in (found for batch in answer.batches for found in batch):
        hits.append([found.record_id, found.metadata["searchScore"]])
        if "highlight" in request:
            parts = [part for each in found.metadata["searchHighlights"] for part in each["texts"]]
            hits[-1].append(
                "".join(f"[{p['value']}]" if p["type"] == "hit" else p["value"] for p in parts)
            )
    return hits


def agree(ours, theirs):
    """Lucene merges repeated clauses into one with a boost, which rounds differently."""
    if REFUSED in (ours, theirs) or len(ours) != len(theirs):
        return ours == theirs
    return all(
        [mine[0], *mine[2:]] == [other[0], *other[2:]]
        and math.isclose(mine[1], other[1], rel_tol=3e-7)
        for mine, other in zip(sorted(ours), sorted(theirs))
    )
