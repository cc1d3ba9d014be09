"""What becomes of an exception that nobody expected. None may end the server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import format_tb

from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError

_logger = logging.getLogger("mongoemu")


def as_mongo_error(error: Exception, place: str) -> MongoError:
    """The error to send to the client. An exception that is a bug in mongoemu is also logged."""
    if isinstance(error, MongoError):
        return error
    if isinstance(error, RecursionError):
        return MongoError(codes.Overflow, "The command is nested too deeply")
    if isinstance(error, MemoryError):
        return MongoError(codes.ExceededMemoryLimit, "mongoemu has run out of memory")
    # The exception's text may quote a client's, so it is escaped and cut short.
    name, trace = type(error).__name__, "".join(format_tb(error.__traceback__))
    _logger.error("mongoemu has a fault in %s: %s: %.200r\n%s", place, name, str(error), trace)
    message = f"mongoemu failed with {name}; its log has the traceback"
    return MongoError(codes.InternalError, message)


@contextmanager
def contained(place: str) -> Iterator[None]:
    """Log an unexpected exception and go on, in work that has no client to answer."""
    try:
        yield
    except Exception as error:
        as_mongo_error(error, place)
