"""`$changeStreamSplitLargeEvent`: an event too large for a reply, cut up between its fields."""

from mongoemu.changes.events import Event
from mongoemu.changes.tokens import Token, parse_token
from mongoemu_storage.values import codec
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

LARGEST_WHOLE_EVENT = codec.MAX_DOCUMENT_BYTES + 8 * 1024


def split(event: Event) -> list[Event]:
    """Split a large event into fragments, filling each with fields in order of their size."""
    token = parse_token(codec.decode(event.token))
    limit = LARGEST_WHOLE_EVENT - len(event.token)
    encoded = {name: codec.encode_fields({name: value}) for name, value in event.document.items()}
    del encoded["_id"]
    groups: list[list[bytes]] = []
    size = limit
    for name in sorted(encoded, key=lambda name: (len(encoded[name]), name)):
        field = encoded[name]
        if size + len(field) > limit:
            header = _header(token, len(groups), 0)
            size = len(codec.encode({**header, "$sortKey": [header["_id"]]}))  # as mongod counts
            groups.append([])
        groups[-1].append(field)
        size += len(field)
        if size > limit:
            raise MongoError(
                7182500,
                f"Splitting change event failed: fragment size {size} is greater than maximum "
                f"allowed fragment size {limit}",
            )
    headers = [_header(token, number, len(groups)) for number in range(len(groups))]
    return [
        Event(
            codec.enclose(b"".join([codec.encode_fields(head), *group])), codec.encode(head["_id"])
        )
        for head, group in zip(headers, groups)
    ]


def _header(token: Token, number: int, count: int) -> Document:
    return {
        "_id": token._replace(fragment=number).to_document(),
        "splitEvent": {"fragment": number + 1, "of": count},
    }
