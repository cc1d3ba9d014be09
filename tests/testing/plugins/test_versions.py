import pytest

from tests.testing.projects import run_pytest, write

FIXTURES = """
    import pytest

    @pytest.fixture(scope="session")
    def seeded(mongoemu_db, mongoemu_version):
        mongoemu_db.seeds.insert_one({"_id": mongoemu_version})

    def test_seed(seeded, mongoemu_db, mongoemu_version, request):
        assert request.node.name == f"test_seed[{mongoemu_version}]"
        assert list(mongoemu_db.seeds.find()) == [{"_id": mongoemu_version}]

    def test_uuid(mongoemu_db):
        mongoemu_db.c.find_one({}, {"u": {"$toUUID": "$u"}})

    def test_without_a_database():
        pass
"""
TEST_CASE = """
    import pytest, unittest

    class Test(unittest.TestCase):
        @pytest.mark.usefixtures("mongoemu_db")
        def test_with_a_database(self):
            pass

        def test_without(self):
            pass

    def test_function(mongoemu_db):
        pass
"""
APPLICATION = """
    import os, pymongo

    client = pymongo.MongoClient(os.environ.get("SHOP_URI", "ADDRESS"))
    client.shop.settings.insert_one({"_id": client.server_info()["version"]})
"""
CASE_OF_THE_APPLICATION = """
    import os, unittest
    from app import client

    class Test(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            cls.version = client.server_info()["version"][:3]
            client.shop.seeds.insert_one({"_id": cls.version})

        def setUp(self):
            client.shop.orders.insert_one({"_id": 1})

        def test_seed(self):
            self.assertIn(f"[{self.version}]", os.environ["PYTEST_CURRENT_TEST"])
            self.assertEqual(list(client.shop.seeds.find()), [{"_id": self.version}])

        def test_uuid(self):
            client.shop.orders.find_one({}, {"u": {"$toUUID": "$u"}})
"""
OF_THE_APPLICATION = """
    import pytest
    from app import client

    @pytest.mark.parametrize("round", range(3))
    def test_version(round, request):
        version = client.shop.command("buildInfo")["version"][:3]
        assert version in request.node.name
        assert list(client.shop.settings.find()) == [{"_id": "7.0.34"}]
        client.shop.settings.insert_one({})
        description = client.topology_description
        wire = {each.max_wire_version for each in description.server_descriptions().values()}
        assert wire == {{"7.0": 21, "8.3": 28}[version]}
"""


def test_each_test_that_uses_the_server_runs_on_each_version(tmp_path):
    write(tmp_path, test_it=FIXTURES)
    output = run_pytest(tmp_path, settings="mongoemu_versions = 7.0 8.0 8.3")
    assert "1 failed, 6 passed" in output
    assert "FAILED test_it.py::test_uuid[7.0]" in output


@pytest.mark.parametrize(
    ("setting", "arguments"),
    [
        ("mongoemu_env = SHOP_URI", ()),
        ("mongoemu_redirect = {}", ("-p", "xdist.plugin", "-n", "2")),
    ],
)
def test_a_client_made_on_import_follows_the_versions(tmp_path, production, setting, arguments):
    setting = setting.format(production)
    write(tmp_path, app=APPLICATION.replace("ADDRESS", production), test_it=OF_THE_APPLICATION)
    output = run_pytest(tmp_path, *arguments, settings=f"mongoemu_versions = 7.0, 8.3\n{setting}")
    assert "6 passed" in output, output


@pytest.mark.parametrize("arguments", [(), ("-p", "xdist.plugin", "-n", "2")])
def test_a_test_case_is_set_up_and_run_on_each_version(tmp_path, arguments):
    write(tmp_path, app=APPLICATION, test_it=CASE_OF_THE_APPLICATION)
    settings = "mongoemu_versions = 7.0 8.0 8.3\nmongoemu_env = SHOP_URI"
    output = run_pytest(tmp_path, *arguments, settings=settings)
    assert "1 failed, 5 passed" in output, output
    assert "FAILED test_it.py::Test::test_uuid[7.0]" in output


@pytest.mark.parametrize(
    ("selection", "outcome"),
    [
        (["test_it.py"], "5 passed"),
        (["test_it.py::Test::test_with_a_database"], "2 passed"),
        (["test_it.py::Test::test_with_a_database[8.3]"], "1 passed"),
        (["-k", "Test and 8.3 and not function"], "1 passed"),
    ],
)
def test_only_the_methods_that_use_the_server_are_repeated(tmp_path, selection, outcome):
    write(tmp_path, test_it=TEST_CASE)
    assert outcome in run_pytest(tmp_path, *selection, settings="mongoemu_versions = 7.0 8.3")


@pytest.mark.parametrize("arguments", [(), ("-p", "xdist.plugin", "-n", "2")])
def test_the_summary_counts_the_doctests_that_ran_on_one_version_only(tmp_path, arguments):
    write(tmp_path, test_it='">>> pass"')
    settings = "mongoemu_versions = 7.0 8.3\nmongoemu_env = SHOP_URI"
    output = run_pytest(tmp_path, "--doctest-modules", *arguments, settings=settings)
    assert "1 of the tests ran on MongoDB 7.0 only" in output


def test_without_rollback_each_version_still_starts_afresh(project):
    project.write(
        "mongoemu_versions = 7.0 8.0\nmongoemu_rollback = false",
        test_a="""
        def test_create(mongoemu_db):
            mongoemu_db.users.insert_one({"_id": 1})

        def test_read(mongoemu_db):
            assert mongoemu_db.users.find_one() == {"_id": 1}
        """,
    )
    assert "4 passed" in project.run()


def test_one_version_leaves_the_names_of_tests_alone(tmp_path):
    write(tmp_path, test_it=FIXTURES)
    output = run_pytest(tmp_path, "-k", "uuid", "-o", "mongoemu_versions=7.0")
    assert "FAILED test_it.py::test_uuid - " in output


def test_an_unknown_version_ends_the_run(tmp_path):
    output = run_pytest(tmp_path, settings="mongoemu_versions = 8.0 9.0")
    assert "mongoemu_versions: mongoemu does not support MongoDB 9.0" in output
