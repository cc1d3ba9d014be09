"""`$jsonSchema`: MongoDB's dialect of JSON Schema draft 4."""

from mongoemu.query.schemas import arrays, logic, objects, scalars  # noqa: F401 (they register)
from mongoemu.query.schemas.rules import Schema

__all__ = ["Schema"]
