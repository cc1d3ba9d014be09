import os

import pytest

from tests.image import engines


@pytest.fixture(scope="session")
def _engine_kind(tmp_path_factory):
    """`make image` sets ENGINE to Docker or Buildah."""
    if "ENGINE" not in os.environ:
        yield engines.Process
        return
    kind = getattr(engines, os.environ["ENGINE"])
    with kind.built(tmp_path_factory.mktemp("images")):
        yield kind


@pytest.fixture
def mongo(_engine_kind, tmp_path):
    with engines.network(_engine_kind, tmp_path) as engine:
        yield engine


@pytest.fixture
def init_folder(tmp_path):
    """Makes the mount of an init folder from its files' names and texts."""

    def mounts(files):
        (folder := tmp_path / "initdb").mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        return {engines.INIT_FOLDER: folder}

    return mounts
