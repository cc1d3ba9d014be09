import bson

from mongoemu_storage.records import Heap, Record
from mongoemu_storage.values import codec
from mongoemu_storage.values.codec.sharing import with_shared_names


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


def test_a_late_document_with_its_fields_in_another_order_keeps_that_order():
    raws = [bson.encode({"a": 1, "b": {"c": 1, "d": 2}})] * 20
    for late in ({"b": {"c": 1, "d": 2}, "a": 1}, {"a": 1, "b": {"d": 2, "c": 1}}, {"a": 1}):
        sent = [*raws, bson.encode(late)]
        assert list(map(bson.encode, codec.decode_many(sent))) == sent


def test_a_copy_can_gain_and_lose_fields_without_changing_the_others():
    first, *others = with_shared_names(decoded([{"a": 1, "__class__": 2}] * 10))
    del first["a"]
    first |= {"x": 3, "a": 4, "y": 5}
    assert list(first.items()) == [("__class__", 2), ("x", 3), ("a", 4), ("y", 5)]
    assert [list(other.items()) for other in others] == [[("a", 1), ("__class__", 2)]] * 9


def test_documents_that_are_inserted_singly_come_to_share_their_names():
    heap = Heap()
    for number, document in enumerate(decoded([{"name": 1}] * 200), 1):
        heap.add(Record(number, b"", document))
    assert len({id(next(iter(record.document))) for record in heap}) < 20
