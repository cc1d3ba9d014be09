import pytest

from tests.testing.projects import run_pytest, write


class Project:
    def __init__(self, folder):
        self.folder = folder

    def write(self, settings="", **modules):
        self._settings = settings
        write(self.folder, **modules)

    def run(self, *arguments):
        """As applications do, these leave their clients open."""
        lenient = ("-W", "ignore::ResourceWarning")
        return run_pytest(self.folder, *lenient, *arguments, settings=self._settings)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
