"""The plugin, in pytest runs of its own."""

import re
from pathlib import Path

from tests.testing.projects import run_pytest, write

DOCS = Path(__file__).parents[2] / "docs"


def samples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def test_the_samples_in_the_docs_pass_on_two_workers(tmp_path):
    write(tmp_path, test_pytest=samples("pytest.md"), test_moving=samples("from-mongomock.md"))
    write(tmp_path, test_applications=samples("applications.md"))
    write(tmp_path, test_readme=samples("../README.md"))
    assert re.search(r"^\d\d passed in", run_pytest(tmp_path, "-p", "xdist", "-n", "2"), re.M)


def test_writes_last_as_long_as_their_test_or_fixture(tmp_path):
    write(
        tmp_path,
        conftest="""
        import pytest

        @pytest.fixture(scope="session")
        def late_seed(mongoemu_db):
            mongoemu_db.c.insert_one({"_id": "session"})

        @pytest.fixture
        def ids(mongoemu_db):
            return lambda: set(mongoemu_db.c.distinct("_id"))
        """,
        test_a="""
        import sys
        import pytest

        def test_nothing_is_loaded_until_a_fixture_is_used():
            assert not {"trio", "bson", "pymongo"} & sys.modules.keys()

        def test_server_starts_in_the_middle_of_a_test(request):
            request.getfixturevalue("mongoemu_db").c.insert_one({"_id": "dynamic"})

        @pytest.fixture(scope="module")
        def module_seed(mongoemu_db):
            mongoemu_db.c.insert_one({"_id": "module"})

        def test_leaves_a_mess(module_seed, mongoemu_server, mongoemu_client, ids):
            assert ids() == {"module"}
            mongoemu_server.reset()
            mongoemu_server.advance_clock(5000)
            mongoemu_server.fail("distinct")
            mongoemu_server.step_down(100)
            mongoemu_client.close()

        def test_both_seeds(module_seed, late_seed, ids):
            assert ids() == {"module", "session"}
        """,
        test_b="""
        import pytest

        def test_the_module_is_undone_and_the_session_is_not(late_seed, ids):
            assert ids() == {"session"}

        @pytest.mark.asyncio(loop_scope="module")
        @pytest.mark.parametrize("run", [1, 2])
        async def test_wider_loop(mongoemu_async_db, run):
            await mongoemu_async_db.c.insert_one({"_id": 1})

        @pytest.mark.trio
        async def test_under_trio(mongoemu_server, mongoemu_db):
            import trio

            async with trio.open_nursery() as nursery:
                with mongoemu_server.hold("insert") as hold:
                    nursery.start_soon(trio.to_thread.run_sync, mongoemu_db.d.insert_one, {})
                    await hold.wait_async()
                    assert mongoemu_db.d.find_one() is None
            assert mongoemu_db.d.find_one()

        def test_that_fails(mongoemu_db):
            assert mongoemu_db.c.find_one({"size": "XL"})
        """,
    )
    output = run_pytest(tmp_path, "-k", "not trio", "-W", "ignore::pytest.PytestUnknownMarkWarning")
    assert "1 failed, 7 passed" in output
    assert re.search(r'last MongoDB commands.*\n.* find test.c COLLSCAN .*\n.*size: "XL"', output)
    assert "1 passed" in run_pytest(tmp_path, "-p", "pytest_trio.plugin", "-k", "trio")


def test_on_another_server_only_the_databases_that_fixtures_made_are_touched(
    tmp_path, server, client
):
    client.theirs.c.insert_one({"_id": 1})
    write(
        tmp_path,
        test_real="""
        import pytest

        @pytest.fixture(scope="module")
        def seed(mongoemu_db):
            mongoemu_db.c.create_index("a", unique=True)
            mongoemu_db.c.insert_one({"a": 1})

        @pytest.mark.parametrize("run", [1, 2])
        def test_writes(seed, mongoemu_db, mongoemu_client, run):
            assert mongoemu_db.c.index_information()["a_1"]["unique"]
            assert mongoemu_db.c.delete_many({}).deleted_count == 1
            mongoemu_client.made.c.insert_one({"_id": 1})
            mongoemu_client.theirs.c.insert_one({})

        def test_controls(mongoemu_server):
            assert False
        """,
    )
    assert "2 passed, 1 skipped" in run_pytest(tmp_path, "--mongoemu-real", server.uri)
    assert set(client.list_database_names()) - {"admin", "config", "local"} == {"theirs"}
    assert client.theirs.c.count_documents({}) == 3
