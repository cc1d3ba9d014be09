"""Whether a query makes the `$meta` values that its projection or sort asks for."""

from mongoemu.query.context import METADATA, UNOPTIMIZED, Context
from mongoemu_storage.errors import MongoError, unsupported

# The feature that asks, the feature that provides, and mongod's words for the value.
_SOURCES = (
    ("$meta:textScore", "$text", "text score"),
    ("$meta:geoNearDistance", "$near", "$geoNear distance"),
    ("$meta:geoNearPoint", "$near", "$geoNear point"),
)
_NEVER_MADE = ("recordId", "sortKey")


def require_metadata(context: Context) -> None:
    features = context.features
    if features and METADATA not in features and UNOPTIMIZED not in features:
        for wanted, source, words in _SOURCES:
            if wanted in features and source not in features:
                raise MongoError(40218, f"query requires {words} metadata, but it is not available")
        for name in _NEVER_MADE:
            if f"$meta:{name}" in features:
                raise unsupported(f"{{$meta: '{name}'}}")
