"""The one exception that reaches clients."""

from typing import Any

from mongoemu_storage.values import codes

_LONGEST_MESSAGE = 32 * 1024  # mongod would echo megabytes of input


def code_name(code: int) -> str:
    return codes.NAMES.get(code) or f"Location{code}"


class MongoError(Exception):
    """An error as MongoDB reports it. `details` become further fields of the reply."""

    leading: dict[str, Any] | None = None  # fields that come before the usual ones

    def __init__(self, code: int, message: str, **details: Any) -> None:
        if len(message) > _LONGEST_MESSAGE:
            message = message[:_LONGEST_MESSAGE] + "..."
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def within(self, context: str) -> "MongoError":
        """Prefix the message as mongod does when an error passes through an outer step."""
        self.message = f"{context} :: caused by :: {self.message}"
        self.args = (self.message,)
        return self

    def after(self, fields: dict[str, Any]) -> "MongoError":
        self.leading = fields
        return self


def invalid_options(message: str) -> MongoError:
    return MongoError(codes.InvalidOptions, message)


def bad_value(message: str) -> MongoError:
    return MongoError(codes.BadValue, message)


def failed_to_parse(message: str) -> MongoError:
    return MongoError(codes.FailedToParse, message)


def type_mismatch(message: str) -> MongoError:
    return MongoError(codes.TypeMismatch, message)


def too_large(size: int, limit: int) -> MongoError:
    return MongoError(
        codes.BSONObjectTooLarge,
        f"BSONObj size: {size} (0x{size:X}) is invalid. Size must be between 0 and "
        f"{limit}({limit >> 20}MB)",
    )


def unsupported(feature: str) -> MongoError:
    """The refusal for something that MongoDB has and mongoemu does not."""
    return MongoError(codes.NotImplemented, f"mongoemu does not support {feature}")
