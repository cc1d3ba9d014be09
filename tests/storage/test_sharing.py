import bson

from mongoemu_storage.sharing import with_shared_names


def decoded(documents):
    return [bson.decode(bson.encode(document)) for document in documents]


def test_documents_of_one_shape_get_the_same_names():
    shape = {"inner": {"name": 1}, "list": [{"item": 1}]}
    first, *_, last = with_shared_names(decoded([shape] * 10))
    for part in (lambda d: d, lambda d: d["inner"], lambda d: d["list"][0]):
        assert next(iter(part(first))) is next(iter(part(last)))


def test_mixed_shapes_keep_their_values_and_order():
    documents = 10 * [
        {"aa": {"xx": 1, "yy": 2}, "bb": [{"xx": 1}, {}], "cc": [{"xx": 1}]},
        {"bb": [], "aa": {"yy": 3, "xx": 4}, "cc": [1, {"xx": 2}]},
        {"aa": [{"xx": 5}], "bb": {"xx": 6}},
        {},
    ]
    shared = with_shared_names(decoded(documents))
    assert list(map(bson.encode, shared)) == list(map(bson.encode, documents))
