"""What a command takes and needs, and the forms of its reply."""

from collections.abc import Awaitable, Callable, Collection, Mapping

from mongoemu.node.arguments import GENERIC_ARGUMENTS
from mongoemu.query.fields import Fields, Kind, anything
from mongoemu.versions import Profile, Span
from mongoemu_storage.values.codec import encode_fields
from mongoemu_storage.values.types import Document

Pieces = list[bytes]
"""Parts of an encoded reply, joined only when sent, since copying a large reply is slow."""

Reply = Document | Pieces
"""A reply's own fields, without `ok`: as a document, or encoded by `codec.encode_fields`."""

# Read concern levels that a command takes outside a transaction.
NO_READ_CONCERN: tuple[str, ...] = ()
LOCAL = ("local",)
ALL_BUT_SNAPSHOT = ("local", "available", "majority", "linearizable")
ALL_LEVELS = (*ALL_BUT_SNAPSHOT, "snapshot")


class Response:
    """How a command is answered, apart from the fields that its handler returns."""

    is_wanted = True  # False if the request has the `moreToCome` flag
    exhaust_allowed = False
    next_body: Document | None = None  # the command to answer next, in an exhaust stream
    ok = encode_fields({"ok": 1.0})  # the end of a successful reply
    unacknowledged = False  # w: 0
    write_concern_error: Document | None = None
    error_labels: list[str] | None = None  # given in place of those that the error would get
    read_time: int | None = None  # its `operationTime`, if the command has read older data
    is_of_change_stream = False
    has_looked_up = False  # its change events include `updateLookup` results, maybe not yet durable


class Command:
    """An entry of the command table.

    fields            its own, by name; None takes any. Generic arguments are added.
    any_fields        the versions in which it lets unknown ones pass
    path              what mongod calls it in messages about fields
    on_collection     its value names a collection, which becomes `operation.namespace`
    writes            it changes data, needs a primary and takes a write concern
    in_transaction    it may run in one
    retryable         it takes a `txnNumber` outside a transaction
    stable            it is part of version 1 of the Stable API
    deprecated        version 1 of the Stable API deprecates it
    since, until      the versions of MongoDB that have it; see `Span`, and `Dated` for fields
    """

    handler: Callable[..., Awaitable[Reply]]  # takes the `Operation`

    def __init__(
        self,
        name: str,
        fields: Mapping[str, Kind] | None = None,
        *,
        required: Collection[str] = (),
        any_fields: Span | None = None,
        aliases: tuple[str, ...] = (),
        path: str | None = None,
        on_collection: bool = False,
        admin_only: bool = False,
        writes: bool = False,
        write_concern: bool = False,
        read_concerns: tuple[str, ...] = NO_READ_CONCERN,
        in_transaction: bool = False,
        retryable: bool = False,
        stable: bool = False,
        deprecated: bool = False,
        since: str | None = None,
        until: str | None = None,
    ) -> None:
        self.name = name
        self.names = (name, *aliases)
        kinds = {**GENERIC_ARGUMENTS, **dict.fromkeys(self.names, anything), **(fields or {})}
        if name in (fields or ()) and not aliases:
            required = (name, *required)
        self.fields = Fields(kinds, required, allow_unknown=any_fields or fields is None)
        self.path = path or name
        self.on_collection = on_collection
        self.admin_only = admin_only
        self.writes = writes
        self.write_concern = writes or write_concern
        self.read_concerns = read_concerns or (LOCAL if writes else ())
        self.in_transaction = in_transaction
        self.retryable = retryable
        self.stable = stable
        self.deprecated = deprecated
        self.span = Span(since, until)

    def is_stable_in(self, profile: Profile) -> bool:
        return self.stable or self.name in profile.also_stable

    def arguments(self, body: Document, version: str) -> Document:
        return self.fields.in_version(version)(body, self.path)
