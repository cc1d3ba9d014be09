import pytest

from tests.search.queries import DYNAMIC


@pytest.fixture
def indexed(client):
    """Makes a collection of these documents, numbered from 0, with one search index."""

    def make(documents, definition=DYNAMIC, name="c"):
        collection = client.test.create_collection(name)
        for number, document in enumerate(documents):
            collection.insert_one({"_id": number, **document})
        kind = "search" if "mappings" in definition else "vectorSearch"
        collection.create_search_index({"name": "default", "type": kind, "definition": definition})
        return collection

    return make
