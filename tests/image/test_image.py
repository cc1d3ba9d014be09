"""The built image, used as compose files use the official one."""

import pytest

COUNT = "db.c.insertOne({}); db.c.countDocuments()"
HEALTH_CHECK = "try { rs.status() } catch (e) { rs.initiate(%s) }"


def count_after_an_insert(mongo, uri="mongodb://mongo"):
    return int(mongo.beside("mongosh", uri, "--quiet", "--eval", COUNT).stdout)


@pytest.fixture
def volume(tmp_path):
    (folder := tmp_path / "volume").mkdir(0o700)
    return folder


@pytest.mark.parametrize(
    "config", ["{_id: 'rs0', members: [{_id: 0, host: 'mongo:27017'}]}", ""], ids=["host", "bare"]
)
def test_the_health_check_initiates_a_set_that_outlasts_the_container(mongo, volume, config):
    for count in (1, 2):
        mongo.start("mongod", "--replSet", "rs0", "--bind_ip_all", mounts={"/data/db": volume})
        mongo.until_ready()
        if count == 1:
            mongo.exec("sh", "-c", f'echo "{HEALTH_CHECK % config}" | mongosh --quiet')
        assert count_after_an_insert(mongo, "mongodb://mongo/?replicaSet=rs0") == count
        assert mongo.stop() == 0
    assert (volume / "mongoemu.sqlite3").stat().st_uid == 999


def test_the_tools_work_and_the_server_is_not_root(mongo):
    mongo.start().until_ready().exec("mongoemu", "ping")
    assert count_after_an_insert(mongo) == 1
    copy = "mongodump --archive | mongorestore --archive --nsFrom test.c --nsTo test.d"
    mongo.exec("bash", "-o", "pipefail", "-c", copy)
    assert '"$oid"' in mongo.beside("mongoexport", "-h", "mongo", "-d", "test", "-c", "d").stdout
    mongo.exec("pgrep", "--uid", "mongodb", "--exact", "mongod")
    assert mongo.exec("mongod", "--version").stdout.startswith("db version v8.0")


def test_the_log_may_go_where_the_packages_configuration_puts_it(mongo):
    mongo.start("--logpath", "/var/log/mongodb/mongod.log").until_ready()
    mongo.until_passes("grep", "Waiting for connections", "/var/log/mongodb/mongod.log")


def test_a_command_may_start_mongod_itself(mongo, init_folder):
    script = """mongod --replSet rs0 --bind_ip_all --fork --logpath /tmp/log --pidfilepath /tmp/pid
        trap 'kill $(cat /tmp/pid)' EXIT
        mongosh --eval 'rs.initiate()' && mongosh /docker-entrypoint-initdb.d/seed.js && echo done
        tail --pid $(cat /tmp/pid) -f /dev/null & wait"""
    mongo.start("bash", "-c", script, mounts=init_folder({"seed.js": "db.c.insertOne({})"}))
    mongo.until(lambda: "done\n" in mongo.logs)
    assert count_after_an_insert(mongo, "mongodb://mongo/?replicaSet=rs0") == 2


def test_a_script_may_make_a_user_and_then_restart_with_auth(mongo):
    script = """mongod --fork --logpath /tmp/log --port 27018
        mongosh --port 27018 admin --eval 'db.createUser({user: "a", pwd: "b", roles: ["root"]})'
        mongod --shutdown
        exec docker-entrypoint.sh mongod --auth"""
    mongo.start("bash", "-ec", script).until(lambda: mongo.logs.count("is ready") == 2)
    assert count_after_an_insert(mongo, "mongodb://a:b@mongo") == 1


def test_an_init_script_may_stop_the_temporary_server(mongo, init_folder):
    stop = "mongod --pidfilepath /tmp/docker-entrypoint-temp-mongod.pid --shutdown"
    mongo.start(mounts=init_folder({"1.js": "db.c.insertOne({})", "2.sh": stop})).until_ready()
    assert count_after_an_insert(mongo) == 2


def test_bitnamis_variables_ask_for_a_login(mongo):
    user = {"MONGODB_USERNAME": "app", "MONGODB_PASSWORD": "app", "MONGODB_DATABASE": "shop"}
    mongo.start(env={"MONGODB_ROOT_PASSWORD": "secret", **user}).until_ready()
    assert count_after_an_insert(mongo, "mongodb://app:app@mongo/shop") == 1
    refused = mongo.beside("mongosh", "mongodb://mongo", "--eval", COUNT, check=False)
    assert "requires authentication" in refused.stdout


def test_the_slim_image_runs_as_any_user_and_seeds_without_mongosh(mongo, init_folder):
    mounts = init_folder({"seed.js": "db.c.insertOne({})"})
    mongo.start(target="slim", user="1234", mounts=mounts).until_ready().exec("mongoemu", "ping")
    assert mongo.exec("sh", "-c", "command -v mongosh", check=False).returncode
    assert count_after_an_insert(mongo) == 2
