"""`record` writes Lucene's answers to the cases. `compare SEED` tries many more, and counts."""

import json
import sys
from collections import Counter
from pathlib import Path

import jpype

from tests.search.lucene import analyzers, cases, ours
from tests.search.lucene.searches import Index


def lucene_answers(documents, searches):
    index = Index(cases.FIELDS, cases.CUSTOM, cases.SYNONYMS, documents)
    for _, request in searches:
        try:
            yield index.search(request)
        except jpype.JException:
            yield ours.REFUSED


def write(name, pairs):
    lines = [json.dumps(pair, ensure_ascii=False, separators=(",", ":")) + "\n" for pair in pairs]
    Path(__file__).with_name(name).write_text("".join(lines), "utf-8")


def record():
    tokens = [analyzers.tokens(analyzers.analyzer(name), text) for name, text in cases.ANALYSES]
    write("tokens.jsonl", zip(cases.ANALYSES, tokens))
    searches = cases.searches()
    write("hits.jsonl", zip(searches, lucene_answers(cases.documents(), searches)))


def compare(seed):
    documents, searches = cases.documents(150, seed), cases.searches(100, seed)
    contents, counts = ours.index(documents), Counter()
    for (kind, request), theirs in zip(searches, lucene_answers(documents, searches)):
        mine = ours.search(contents, request)
        verdict = (
            "identical" if mine == theirs else "close" if ours.agree(mine, theirs) else "different"
        )
        counts[verdict] += 1
        if verdict == "different":
            first = next((pair for pair in zip(mine, theirs) if pair[0] != pair[1]), None)
            print(kind, request, len(mine), len(theirs), first)
    print(dict(counts))


record() if sys.argv[1] == "record" else compare(int(sys.argv[2]))
