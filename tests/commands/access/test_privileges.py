import pytest
from bson import Binary, Int64

from mongoemu.commands.table import all_commands
from tests.commands.access.privilege_cases import CASES, ONLY_C, ROLES, aggregate

HANDSHAKE = {
    *("hello", "isMaster", "ping", "buildInfo", "listCommands", "connectionStatus"),
    *("saslStart", "saslContinue", "authenticate"),
}
SESSION = {"id": Binary(bytes(16), 4)}
UNAUTHORIZED = 13


@pytest.fixture(scope="module", autouse=True)
def custom_role(guarded):
    assert guarded.root.run(ONLY_C, "shop")["ok"]


def test_nothing_but_the_handshake_works_without_logging_in(guarded):
    connection = guarded.connect()
    admitted = {
        command.name
        for command in all_commands("8.0")
        for name in command.names
        if "requires authentication" not in connection.run({name: 1}, "admin").get("errmsg", "")
    }
    assert admitted == HANDSHAKE | {"emuJoinSet", "emuRelay"}  # these ask for the key file's proof


@pytest.mark.parametrize(("command", "allowed"), CASES, ids=[next(iter(c)) for c, _ in CASES])
def test_a_command_is_refused_to_the_roles_that_mongod_refuses(guarded, command, allowed):
    codes = {
        name: guarded.with_roles(*roles).run(command, "shop").get("code")
        for name, roles in ROLES.items()
    }
    assert {name for name, code in codes.items() if code != UNAUTHORIZED} == {*allowed.split()}
    assert 1 not in codes.values()


@pytest.mark.parametrize(
    "command", [{"emuSnapshot": "s"}, {"configureFailPoint": "failCommand", "mode": "off"}]
)
def test_the_test_controls_need_root(guarded, command):
    nearly = ("clusterAdmin", "readWriteAnyDatabase", "dbAdminAnyDatabase", "backup", "restore")
    connection = guarded.with_roles(*(f"{role}@admin" for role in nearly))
    assert connection.run(command, "admin")["code"] == UNAUTHORIZED
    assert guarded.root.run(command, "admin")["ok"]


def open_cursor(guarded, connection, **fields):
    guarded.root.run({"insert": "c", "documents": [{}, {}]}, "shop")
    return connection.run({"find": "c", "batchSize": 0, **fields}, "shop")["cursor"]["id"]


def test_a_cursor_is_its_users_alone(guarded):
    owner, other = guarded.add_user("owner", "read@shop"), guarded.with_roles("read@shop")
    cursor = open_cursor(guarded, owner)
    get_more = {"getMore": cursor, "collection": "c", "batchSize": 1}
    kill = {"killCursors": "c", "cursors": [cursor]}
    assert [other.run(command, "shop")["code"] for command in (get_more, kill)] == [13, 13]
    assert guarded.connect("owner").run(get_more, "shop")["ok"]
    owner.run({"logout": 1}, "admin")
    guarded.log_in(owner, "root")
    assert owner.run(get_more, "shop")["code"] == UNAUTHORIZED
    assert guarded.root.run(kill, "shop")["cursorsKilled"] == [cursor]


def test_a_revoked_role_ends_reading_from_an_open_cursor(guarded):
    connection = guarded.add_user("revoked", "readAnyDatabase@admin")
    cursor = open_cursor(guarded, connection)
    guarded.root.run({"revokeRolesFromUser": "revoked", "roles": ["readAnyDatabase"]}, "admin")
    assert connection.run({"getMore": cursor, "collection": "c"}, "shop")["code"] == UNAUTHORIZED


def test_a_session_is_its_users_alone(guarded):
    owner, other = guarded.with_roles("readWrite@shop"), guarded.with_roles("dbOwner@shop")
    within = {"lsid": SESSION, "txnNumber": Int64(1), "autocommit": False}
    owner.run({"insert": "t", "documents": [{}], "startTransaction": True, **within}, "shop")
    assert other.run({"commitTransaction": 1, **within}, "admin")["codeName"] == "NoSuchTransaction"
    for name in ("killSessions", "endSessions"):
        other.run({name: [SESSION]}, "admin")
    assert owner.run({"commitTransaction": 1, **within}, "admin")["ok"]


def test_listings_show_only_what_the_user_has_privileges_on(guarded):
    for db, name in (("shop", "c"), ("shop", "d"), ("other", "c")):
        guarded.root.run({"create": name}, db)
    connection = guarded.with_roles("onlyC@shop")
    databases = connection.run({"listDatabases": 1, "nameOnly": True}, "admin")["databases"]
    own = {"listCollections": 1, "nameOnly": True, "authorizedCollections": True}
    assert databases == [{"name": "shop"}]
    assert [row["name"] for row in connection.run(own, "shop")["cursor"]["firstBatch"]] == ["c"]


def test_a_view_can_depend_on_the_readers_roles(guarded):
    shown = [{"$limit": 1}, {"$project": {"_id": 0, "roles": "$$USER_ROLES"}}]
    guarded.root.run({"insert": "c", "documents": [{}]}, "shop")
    guarded.root.run({"create": "mine", "viewOn": "c", "pipeline": shown}, "shop")
    reply = guarded.with_roles("read@shop").run(aggregate(on="mine"), "shop")
    assert reply["cursor"]["firstBatch"] == [
        {"roles": [{"_id": "shop.read", "role": "read", "db": "shop"}]}
    ]
