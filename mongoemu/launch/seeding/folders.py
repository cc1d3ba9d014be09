"""Decides, from the names of files and folders, what is loaded and where it goes."""

from collections.abc import Iterator
from pathlib import Path

from mongoemu.launch.seeding.dumps import dump_steps
from mongoemu.launch.seeding.extended_json import json_steps
from mongoemu.launch.seeding.steps import Step, load_error, read_bytes, script_environment
from mongoemu.node.settings import Settings, announce
from mongoemu_storage.namespaces import BUCKETS_PREFIX, Namespace

_DEFAULT_DATABASE = "test"
_DATA, _METADATA = ".bson", ".metadata.json"
_JSON = (".json", ".jsonl", ".ndjson")
_REFUSED = {
    ".sh": "--load does not run shell scripts; name their folder with --initdb",
    ".archive": "mongoemu does not read mongodump archives; dump to a folder with --out",
}


def _split(path: Path) -> tuple[str, str]:
    """A file's stem and its extension, ignoring `.gz`."""
    name = path.name.removesuffix(".gz")
    kind = _METADATA if name.endswith(_METADATA) else Path(name).suffix
    return name.removesuffix(kind), kind.lower()


class Walk:
    """Walks a seed folder. A subfolder names its files' database; top files go to `database`."""

    def __init__(self, settings: Settings) -> None:
        self._database = settings.load_database
        self._variables = script_environment(settings)

    def steps(self, path: Path) -> Iterator[Step]:
        if path.is_dir():
            return self._folder(path, self._database, is_top=True)
        if not path.exists():
            raise load_error(path, "there is no such file or folder")
        if _split(path)[1] not in (*_JSON, _DATA, ".js", *_REFUSED):
            raise load_error(path, "expected a folder, or a .json, .jsonl, .bson or .js file")
        return self._file(path, self._database, is_top=True)

    def _folder(self, folder: Path, db: str | None, is_top: bool) -> Iterator[Step]:
        try:
            entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        except OSError as error:
            raise load_error(folder, error.strerror) from None
        for path in entries:
            if path.is_dir():
                yield from self._folder(path, path.name, is_top=False)
            else:
                yield from self._file(path, db, is_top)

    def _file(self, path: Path, db: str | None, is_top: bool) -> Iterator[Step]:
        stem, kind = _split(path)
        if kind in (_DATA, _METADATA):
            yield from _dumped(path, db or path.resolve().parent.name)
        elif kind in _JSON:
            if not _is_prelude(path):
                yield from json_steps(path, Namespace(db or _DEFAULT_DATABASE, stem))
        elif kind == ".js" and is_top:
            from mongoemu.launch.seeding.shell.runner import script_steps

            yield from script_steps(path, db or _DEFAULT_DATABASE, self._variables)
        elif kind in _REFUSED and is_top:
            raise load_error(path, _REFUSED[kind])
        else:
            announce(f"ignoring {path}")


def _is_prelude(path: Path) -> bool:
    """Whether this is the `prelude.json` in which mongodump records its version."""
    return _split(path)[0] == "prelude" and b'"ToolVersion"' in read_bytes(path)


def _dumped(path: Path, db: str) -> Iterator[Step]:
    """Load a dumped collection once: at its `.bson`, or at its metadata if it has no data."""
    stem, kind = _split(path)
    packed = ".gz" if path.suffix == ".gz" else ""
    stem = stem.removeprefix(BUCKETS_PREFIX)
    plain, buckets, metadata = (
        file if (file := path.with_name(name + packed)).exists() else None
        for name in (stem + _DATA, BUCKETS_PREFIX + stem + _DATA, stem + _METADATA)
    )
    data = plain or buckets
    if stem == "oplog" and metadata is None:
        if read_bytes(path):
            raise load_error(path, "mongoemu does not replay a dump's oplog; remove the file")
    elif kind == _DATA or data is None:
        yield from dump_steps(db, stem, data, metadata)
