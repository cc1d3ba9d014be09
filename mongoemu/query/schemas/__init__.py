"""`$jsonSchema`: MongoDB's dialect of JSON Schema draft 4."""

from mongoemu.query.schemas import (  # noqa: F401 (they register)
    arrays,
    encryption,
    logic,
    objects,
    scalars,
)
from mongoemu.query.schemas.rules import Schema

__all__ = ["Schema"]
