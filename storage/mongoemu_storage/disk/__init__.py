"""`--dbpath`: the catalog, documents, change log and retry records in one SQLite file."""

from mongoemu_storage.disk.folder import DiskError
from mongoemu_storage.disk.store import Disk

__all__ = ["Disk", "DiskError"]
