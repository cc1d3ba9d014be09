import pytest

APPLICATION = """
    import os
    from pymongo import MongoClient

    db = MongoClient({address}).get_default_database()
    db.users.create_index("name", unique=True)
    db.users.insert_one({{"name": "seed"}})
"""
TESTS = """
    import pytest
    from pymongo.errors import DuplicateKeyError
    from application import db

    @pytest.mark.parametrize("run", range(4))
    def test_names_no_fixture(run):
        db.users.insert_one({"name": "Ada"})
        assert db.users.distinct("name") == ["Ada", "seed"]
        with pytest.raises(DuplicateKeyError):
            db.users.insert_one({"name": "Ada"})

    def test_the_fixtures_have_the_same_server(mongoemu_client):
        assert mongoemu_client.shop.users.distinct("name") == ["seed"]
"""


@pytest.mark.parametrize("arguments", [(), ("-p", "xdist", "-n", "2")])
def test_variables_are_set_before_the_first_conftest(project, arguments):
    application = APPLICATION.format(address="os.environ['SHOP_URI']")
    settings = "mongoemu_env = SHOP_URI={uri}/shop"
    project.write(settings, application=application, conftest="import application", test_a=TESTS)
    assert "5 passed" in project.run(*arguments)


def test_an_application_may_add_its_production_options_to_a_variable(project):
    address = "os.environ['URI'], username='app', password='secret', tls=True, replicaSet='prod'"
    application = APPLICATION.format(address=address)
    project.write("mongoemu_env = URI={uri}/shop", application=application, test_a=TESTS)
    assert "5 passed" in project.run()


def test_a_hard_coded_address_is_never_reached(project, production):
    uri = f"mongodb://app:secret@{production}/shop?replicaSet=prod&tls=true"
    project.write(
        f"mongoemu_redirect = {production}",
        application=APPLICATION.format(address=repr(uri)),
        conftest="""
        import sys
        assert "pymongo" not in sys.modules  # so that gevent can patch first
        import application
        """,
        test_a=TESTS,
    )
    assert "5 passed" in project.run()


def test_without_rollback_tests_build_on_each_other(project):
    project.write(
        "mongoemu_env = URI={uri}/shop\nmongoemu_rollback = false",
        application=APPLICATION.format(address="os.environ['URI']"),
        test_a="""
        import pytest
        from application import db

        @pytest.fixture(scope="class")
        def guest():
            db.users.insert_one({"name": "guest"})
            yield
            db.users.delete_one({"name": "seed"})

        class TestChain:
            def test_create(self, guest):
                db.users.insert_one({"name": "Ada"})

            @pytest.mark.mongoemu(rollback=True)
            def test_marked(self):
                assert db.users.delete_many({}).deleted_count == 3

        def test_read():
            assert db.users.distinct("name") == ["Ada", "guest"]
        """,
    )
    assert "3 passed" in project.run()


def test_options_from_the_fixture_apply_at_the_same_address(project):
    project.write(
        "mongoemu_env =\n  URI\n  PORT={port}",
        conftest="""
        import os, pymongo, pytest
        client = pymongo.MongoClient(os.environ["URI"], connect=False)

        @pytest.fixture(scope="session")
        def mongoemu_options():
            return {"replSet": "mine"}
        """,
        test_a="""
        import os
        from conftest import client

        def test_set(mongoemu_server):
            assert client.admin.command("hello")["setName"] == "mine"
            assert os.environ["PORT"] == str(mongoemu_server.port)
        """,
    )
    assert "1 passed" in project.run()


def test_late_options_do_not_cost_what_was_written_on_import(project):
    project.write(
        "mongoemu_env = URI={uri}/shop",
        application=APPLICATION.format(address="os.environ['URI']"),
        conftest="""
        import pytest

        @pytest.fixture(scope="session")
        def mongoemu_options():
            return {"replSet": "mine"}
        """,
        test_a=TESTS,
    )
    assert "put the options in the pytest setting mongoemu_options" in project.run()
    assert "5 passed" in project.run("-o", "mongoemu_options=replSet = 'mine'")


def test_with_a_real_server_the_settings_lead_there(project, production, server, client):
    project.write(
        f"mongoemu_env = URI\nmongoemu_redirect = {production}",
        test_a=f"""
        import os, pymongo

        def test_writes():
            for address in (os.environ["URI"], "{production}"):
                with pymongo.MongoClient(address) as client:
                    client.shop.orders.insert_one({{}})
        """,
    )
    assert "1 passed" in project.run("--mongoemu-real", server.uri)
    assert client.shop.orders.count_documents({}) == 2


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("mongoemu_env = URI={url}", "but not {url}"),
        ("mongoemu_env = ONE TWO", "one NAME or NAME=TEMPLATE a line"),
        ("mongoemu_redirect = db:shop", "is HOST:PORT"),
        ("mongoemu_env = URI\nmongoemu_options = replSet = bare", "is not TOML"),
        ("mongoemu_env = URI\nmongoemu_options = colour = 1", "the option colour"),
    ],
)
def test_a_bad_setting_is_named(project, setting, message):
    project.write(setting)
    output = project.run()
    assert output.startswith("ERROR") and message in output


@pytest.mark.parametrize("arguments", [(), ("-p", "xdist", "-n", "1")])
def test_no_test_runs_once_a_variable_leads_elsewhere(project, production, arguments):
    conftest = f"import os; os.environ['URI'] = '{production}'"
    project.write("mongoemu_env = URI", conftest=conftest, test_a="def test_it(): pass")
    output = project.run(*arguments)
    assert "has replaced it" in output and "passed" not in output
