"""Retrieval for a chatbot: by words, by meaning, and while the index is behind."""

import pymongo

import mongoemu

ARTICLES = [
    {"_id": "refunds", "text": "We refund returned orders within a week.", "public": True},
    {"_id": "shipping", "text": "Parcels are shipped in two days.", "public": True},
    {"_id": "fraud", "text": "Never pay money back to a flagged account.", "public": False},
]
TOPICS = [("refund", "money", "pay"), ("parcel", "ship", "arrive"), ("account", "password")]
TEXT_INDEX = {"analyzer": "lucene.english", "mappings": {"fields": {"text": {"type": "string"}}}}
VECTOR_INDEX = {
    "fields": [
        {"type": "vector", "path": "vector", "numDimensions": len(TOPICS), "similarity": "cosine"},
        {"type": "filter", "path": "public"},
    ]
}


def embed(text):
    """In place of a model: how much the text says about each topic."""
    return [sum(map(text.lower().count, words)) for words in TOPICS]


def add(articles, article):
    articles.insert_one(article | {"vector": embed(article["text"])})


def best(articles, stage, search):
    score = {"$round": [{"$meta": f"{stage}Score"}, 2]}
    hits = articles.aggregate([{f"${stage}": search}, {"$project": {"score": score}}])
    return {hit["_id"]: hit["score"] for hit in hits}


def by_words(articles, question):
    return best(articles, "search", {"text": {"query": question, "path": "text", "fuzzy": {}}})


def by_meaning(articles, question):
    search = {"index": "meaning", "path": "vector", "queryVector": embed(question)}
    options = {"filter": {"public": True}, "numCandidates": 20, "limit": 1}
    return best(articles, "vectorSearch", search | options)


with mongoemu.Server() as server, pymongo.MongoClient(server.uri) as client:
    articles = client.help.articles
    for article in ARTICLES:
        add(articles, article)
    articles.create_search_index({"definition": TEXT_INDEX})
    articles.create_search_index(
        {"name": "meaning", "type": "vectorSearch", "definition": VECTOR_INDEX}
    )
    print("by words, misspelt:", by_words(articles, "refnuds"))
    print("by meaning:", by_meaning(articles, "Can I get my money back?"))
    with server.hold_search():
        add(articles, {"_id": "login", "text": "Reset your password.", "public": True})
        print("while the index is behind:", [*by_words(articles, "passwords")])
    print("once it has caught up:", [*by_words(articles, "passwords")])
