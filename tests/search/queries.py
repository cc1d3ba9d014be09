"""Short ways to write definitions and searches."""

DYNAMIC = {"mappings": {"dynamic": True}}


def mapped(**fields):
    """A field is given by its type's name, or in full."""
    full = {name: {"type": each} if type(each) is str else each for name, each in fields.items()}
    return {"mappings": {"fields": full}}


def vectors(similarity="cosine", dimensions=2, *filters):
    field = {"type": "vector", "path": "v", "numDimensions": dimensions, "similarity": similarity}
    return {"fields": [field, *({"type": "filter", "path": path} for path in filters)]}


def text(query, path="t", **options):
    return {"text": {"query": query, "path": path, **options}}


def scores(collection, search, stage="search"):
    """By id, best first."""
    stages = [{f"${stage}": search}, {"$project": {"score": {"$meta": f"{stage}Score"}}}]
    return {hit["_id"]: hit["score"] for hit in collection.aggregate(stages)}


def ids(collection, search):
    return list(scores(collection, search))


def nearest(collection, vector, **options):
    search = {"index": "default", "path": "v", "queryVector": vector, "limit": 10, **options}
    return scores(collection, {"exact": True} | search, "vectorSearch")
