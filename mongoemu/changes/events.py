"""Change events. They are put together as bytes, so that no stored document is decoded for them."""

import struct
from binascii import hexlify
from collections.abc import Callable
from typing import Any

from bson import Int64

from mongoemu.changes import keystring
from mongoemu.changes.descriptions import (
    namespace_fields,
    operation_description,
    state_before,
    update_description,
)
from mongoemu.changes.keystring.numbers import encode_count
from mongoemu.changes.options import Format
from mongoemu.changes.tokens import EVENT, Token, identify
from mongoemu.query.expressions.operands.messages import render_value
from mongoemu_storage.catalog import Catalog
from mongoemu_storage.log.entries import Change, Source
from mongoemu_storage.namespaces import CLUSTER_PARAMETERS, Namespace
from mongoemu_storage.tables import Table
from mongoemu_storage.values import codec, codes
from mongoemu_storage.values.codec import enclose, encode_fields
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import MISSING, Document, date_from_millis, timestamp

_pack_time = struct.Struct("<Q").pack
_pack_wall = struct.Struct("<q").pack
_pack_length = struct.Struct("<i").pack

_ID_START = 9  # past the document's length, and the type and name of `_id`
_OBJECT_ID, _INT32 = 7, 16
_KEPT_FRAMES = 64
_FULL_DOCUMENT = b"\x03fullDocument\0"

_REQUIRED = {
    "fullDocument": "a post-image for all update events, but the post-image",
    "fullDocumentBeforeChange": (
        "a pre-image for all update, delete and replace events, but the pre-image"
    ),
}


class Event:
    """`token` is the BSON of its `_id`. `lacks` names a required image that is not kept."""

    __slots__ = ("decoded", "lacks", "raw", "token")

    def __init__(self, raw: bytes, token: bytes, lacks: str | None = None) -> None:
        self.raw = raw
        self.token = token
        self.lacks = lacks
        self.decoded: Document | None = None

    @property
    def document(self) -> Document:
        if self.decoded is None:
            self.decoded = codec.decode(self.raw)
        return self.decoded

    def missing_image_error(self) -> MongoError:
        summary = {name: self.document[name] for name in ("operationType", "ns", "clusterTime")}
        return MongoError(
            codes.NoMatchingDocument,
            f"Change stream was configured to require {_REQUIRED[self.lacks or '']} "
            f"was not found for event: {render_value(summary)}",
        )


class FullDocuments:
    """Decodes each `fullDocument` at most once, and not at all if it is still the stored one."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[Change, Any] = {}

    def of(self, changes: list[Change]) -> list[Any]:
        """The document that each insert or replacement wrote; `MISSING` for other changes."""
        known = self._known
        known.update({change: self._at_hand(change) for change in changes if change not in known})
        gone = [change for change in changes if known[change] is None]
        raws = [change.after or b"" for change in gone]
        known.update(zip(gone, codec.decode_many(raws, kept=False)))
        return list(map(known.__getitem__, changes))

    def _at_hand(self, change: Change) -> Any:
        if change.kind not in ("insert", "replace"):
            return MISSING
        collection = self._catalog.get(change.source.namespace)
        record = None if collection is None else collection.get(change.record_id)
        return record.document if record is not None and record.raw == change.after else None

    def decode(self, events: list[Event], changes: list[Change]) -> list[Document]:
        """Decode the events, reusing the documents that `of` has for their changes."""
        wanted = [pair for pair in zip(events, changes) if pair[0].decoded is None]
        written = self.of([change for _, change in wanted])
        raws = [
            event.raw if full is MISSING else _hollowed(event.raw, change.after or b"")
            for (event, change), full in zip(wanted, written)
        ]
        documents = codec.decode_many(raws, kept=False)
        for (event, _), full, document in zip(wanted, written, documents):
            if full is not MISSING:
                document["fullDocument"] = full
            event.decoded = document
        return [event.document for event in events]


def _hollowed(event: bytes, full_document: bytes) -> bytes:
    head, _, rest = event.partition(_FULL_DOCUMENT)
    return enclose(b"%b\x0afullDocument\0%b" % (head[4:], rest[len(full_document) : -1]))


def token_of(change: Change, version: int) -> Token:
    if change.record_id:
        identifier = identify(version, change.kind, codec.decode(change.key))
    else:
        identifier = identify(version, change.kind, None, operation_description(change))
    return Token(change.time, version, EVENT, change.index, False, change.source.uuid, identifier)


class _Frame:
    """What the events of one kind of write to one collection have in common."""

    __slots__ = ("has_images", "namespace", "operation", "source", "token", "uuid")

    def __init__(self, source: Source, kind: str, form: Format) -> None:
        self.source = source
        self.has_images = source.options.get("changeStreamPreAndPostImages", {}).get("enabled")
        self.operation = encode_fields({"operationType": kind})
        self.uuid = encode_fields({"collectionUUID": source.uuid}) if form.expanded else b""
        self.namespace = encode_fields({"ns": namespace_fields(source.namespace)})
        self.token = _token_template(form.token_version, source, kind)


def _token_template(version: int, source: Source, kind: str) -> bytes:
    """A token's `_data`, with gaps for the time, the position and the key's fields."""
    sample = Token(0, version, EVENT, 0, False, source.uuid, identify(version, kind, {}))
    data = sample.to_document()["_data"].encode()
    position = len(b"82") + 16 + len(b"2B042C0100" if version else b"29")
    end = b"000004" if version == 2 else b"0004"  # closes the key, identifier and token
    return b"82%%016X%b%%b%b%%b%b\0" % (data[18:position], data[position + 2 : -len(end)], end)


class Formatter:
    """Makes the events of one `Format`."""

    def __init__(
        self, form: Format, catalog: Catalog, tables: Callable[[Namespace], Table | None]
    ) -> None:
        self.form = form
        self._tables = tables
        self.catalog = catalog
        self._frames: dict[tuple[int, str], _Frame] = {}

    def event(self, change: Change) -> Event:
        return self._document_event(change) if change.record_id else self._catalog_event(change)

    def invalidate(self, change: Change) -> Event:
        token = token_of(change, self.form.token_version)._replace(from_invalidate=True)
        return _event(token, change, {"operationType": "invalidate"}, {})

    def _document_event(self, change: Change) -> Event:
        kind, source = change.kind, change.source
        frame = self._frames.get((id(source), kind)) or self._new_frame(source, kind)
        key = change.key
        token = self._token(change, frame, key)
        after = rest = b""
        lacks = None
        if kind == "update":
            after, lacks = self._post_image(change, frame, key)
            rest = self._describe_update(change.detail or {})
        elif kind != "delete":
            after = _FULL_DOCUMENT + (change.after or b"")
        if kind != "insert" and self.form.before_change != "off":
            kept = self._keeps_images(change, frame)
            rest += _image(b"fullDocumentBeforeChange", change.before if kept else None)
            if not kept and self.form.before_change == "required":
                lacks = "fullDocumentBeforeChange"
        if kind == "update" and self.form.profile.looked_up_document_last:
            after, rest = b"", rest + after
        fields = (
            b"%b\x03_id\0%b%b\x11clusterTime\0%b%b\x09wallTime\0%b%b%b\x03documentKey\0%b%b"
            % (
                b"" if change.origin is None else encode_fields(transaction_fields(change)),
                token,
                frame.operation,
                _pack_time(change.time),
                frame.uuid,
                _pack_wall(change.wall),
                after,
                frame.namespace,
                key,
                rest,
            )
        )
        return Event(enclose(fields), token, lacks)

    def _new_frame(self, source: Source, kind: str) -> _Frame:
        if len(self._frames) >= _KEPT_FRAMES:
            self._frames.clear()
        frame = self._frames[id(source), kind] = _Frame(source, kind, self.form)
        return frame

    def _token(self, change: Change, frame: _Frame, key: bytes) -> bytes:
        if key[4] == _OBJECT_ID:
            fields = b"\x64_id\0\x64" + key[_ID_START:-1]
        elif key[4] == _INT32 and key[-2] < 0x80:  # not negative
            fields = b"\x1e_id\0" + encode_count(int.from_bytes(key[_ID_START:-1], "little"))
        else:
            fields, has_type_bits = keystring.encode_fields(codec.decode(key))
            if has_type_bits:
                return codec.encode(token_of(change, self.form.token_version).to_document())
        position = encode_count(change.index)
        data = frame.token % (change.time, _hex(position), _hex(fields))
        return enclose(b"\x02_data\0%b%b" % (_pack_length(len(data)), data))

    def _describe_update(self, diff: Document) -> bytes:
        if self.form.raw_updates:
            return encode_fields({"rawUpdateDescription": {"$v": 2, "diff": diff}})
        return encode_fields({"updateDescription": update_description(diff, self.form.expanded)})

    def _post_image(self, change: Change, frame: _Frame, key: bytes) -> tuple[bytes, str | None]:
        mode = self.form.full_document
        if mode == "default":
            return b"", None
        if mode == "updateLookup":
            return _image(b"fullDocument", self._look_up(change.source, key)), None
        kept = self._keeps_images(change, frame)
        lacks = "fullDocument" if mode == "required" and not kept else None
        return _image(b"fullDocument", change.after if kept else None), lacks

    def _keeps_images(self, change: Change, frame: _Frame) -> bool:
        """Whether the collection had images on, and `changeStreamOptions` has not expired them."""
        parameters = self.catalog.get(CLUSTER_PARAMETERS) if frame.has_images else None
        for record in parameters.records.heap if parameters else ():
            images = record.document.get("changeStreamOptions", {}).get("preAndPostImages", {})
            if isinstance(seconds := images.get("expireAfterSeconds"), int):
                return change.wall + seconds * 1000 > self.catalog.log.clock.millis()
        return bool(frame.has_images)

    def _look_up(self, source: Source, key: bytes) -> bytes | None:
        """The current document for `updateLookup`, from whichever collection has the name now."""
        table = self._tables(source.namespace)
        if table is None or not (collection := table.collection).indexes:
            return None
        if self.form.lookup_same_uuid and collection.source.uuid != source.uuid:
            return None
        by_id = collection.indexes[0]
        for index_key in by_id.keys_of(codec.decode(key)):
            for record in table.lookup(by_id, index_key):
                return record.raw
        return None

    def _catalog_event(self, change: Change) -> Event:
        kind, source = change.kind, change.source
        description: Any = operation_description(change)
        head: Document = {"operationType": kind}
        tail: Document = {"ns": namespace_fields(source.namespace)}
        if self.form.expanded:
            if source.uuid is not None:
                head["collectionUUID"] = source.uuid
            if description is not None:
                tail["operationDescription"] = description
            if kind == "create" and self.form.profile.event_has_namespace_type:
                tail["nsType"] = source.type
            elif kind == "modify" and source.uuid is not None:
                tail["stateBeforeChange"] = state_before(change)
        lead = {"to": description["to"]} if kind == "rename" else transaction_fields(change)
        return _event(token_of(change, self.form.token_version), change, head, tail, lead)


def _event(
    token: Token, change: Change, head: Document, tail: Document, lead: Document | None = None
) -> Event:
    """An event with its fields in mongod's order, in which `lead` comes before `_id`."""
    identity = token.to_document()
    fields = {
        **(lead or {}),
        "_id": identity,
        "operationType": None,
        "clusterTime": timestamp(change.time),
        **head,
        "wallTime": date_from_millis(change.wall),
        **tail,
    }
    return Event(codec.encode(fields), codec.encode(identity))


def transaction_fields(change: Change) -> Document:
    origin = change.origin
    return {} if origin is None else {"txnNumber": Int64(origin.number), "lsid": origin.lsid}


def _image(name: bytes, raw: bytes | None) -> bytes:
    return b"\x0a%b\0" % name if raw is None else b"\x03%b\0%b" % (name, raw)


def _hex(data: bytes) -> bytes:
    return hexlify(data).upper()
