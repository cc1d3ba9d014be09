import pytest

from tests.interop.clients import PROGRAMS, run

# Each program, and a line that shows that it did its work.
APPLICATIONS = {
    "beanie_shop.py": "the second edit is stale",
    "celery_jobs.py": "5 SUCCESS add [2, 3]",
    "django_library": "[('Emma', 1), ('Middlemarch', 2), ('Persuasion', 1)]",
    "gridfs_archive.py": "104857600 bytes, intact: True",
    "mongoengine_blog.py": "['c', 'd', 'e']",
}


@pytest.mark.parametrize("name", APPLICATIONS)
def test_an_application_prints_the_same_as_on_mongod(name, emulator, mongod):
    expected = run("python", PROGRAMS / name, mongod).splitlines()
    assert APPLICATIONS[name] in expected
    assert run("python", PROGRAMS / name, emulator).splitlines() == expected
