import pymongo
import pytest

from mongoemu import Server, StartupError
from mongoemu.launch.configuration import embedded_settings
from mongoemu.node.settings import Settings

YAML = """\
# The shop's database
storage:
  dbPath: /data/shop
  wiredTiger: {engineConfig: {cacheSizeGB: 1}}
net:
  port: 27018\t# not the usual one
  bindIp: [localhost, 127.0.0.2]
  unixDomainSocket: {filePermissions: 0770}
security:
operationProfiling: {mode: off}
replication.replSetName: "rs1"
processManagement: {fork: true}
security:
  authorization: enabled
setParameter:
  notablescan: true
  maxSessions: 5
"""
OLD = """\
# The shop's database
dbpath=/data/shop
port = 27018 # not the usual one
bind_ip = localhost,127.0.0.2
filePermissions = 0770
replSet = rs1/mongo:27018
auth = true
nounixsocket = false
setParameter = notablescan=true
setParameter = maxSessions=5
"""


@pytest.fixture
def settings_of(tmp_path):
    def read(content, **options):
        (tmp_path / "mongod.conf").write_bytes(content)
        return embedded_settings({"config": tmp_path / "mongod.conf", **options})

    return read


@pytest.mark.parametrize("text", [YAML, OLD], ids=["yaml", "old"])
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("shop's", "caf\xe9's").encode("latin-1"),
    ],
)
def test_a_file_gives_what_the_flags_would(settings_of, text, save):
    assert settings_of(save(text)) == Settings(
        dbpath="/data/shop",
        port=27018,
        bind_ip="localhost,127.0.0.2",
        filePermissions=0o770,
        replSet="rs1",
        auth=True,
        setParameter={"notablescan": "true", "maxSessions": "5"},
    )


def test_flags_override_the_file_and_tuning_is_named(settings_of, capsys):
    settings = settings_of(YAML.encode(), port=1, setParameter={"maxSessions": 6})
    assert (settings.port, settings.setParameter) == (1, {"notablescan": "true", "maxSessions": 6})
    assert "no effect here: storage.wiredTiger.engineConfig.cacheSizeGB" in capsys.readouterr().err


@pytest.mark.parametrize("process", [False, True])
def test_a_server_takes_the_file_as_a_keyword(tmp_path, monkeypatch, process):
    monkeypatch.chdir(tmp_path)
    text = "replication: {replSetName: shop}\nsystemLog: {destination: file, path: shop.log}"
    (tmp_path / "mongod.conf").write_text(text)
    server = Server(config="mongod.conf", process=process)
    with server, pymongo.MongoClient(server.uri) as client:
        assert client.admin.command("hello")["setName"] == "shop"
    assert "Waiting for connections" in (tmp_path / "shop.log").read_text()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"verbose=v", {"verbose": True}),
        (b"vvv = true", {"verbose": True}),
        (b"verbose=", {}),
        (b"auth=1\nipv6=yes\nnoscripting=off", {"auth": True, "ipv6": True}),
        (b"sslWeakCertificateValidation=true", {"tlsAllowConnectionsWithoutCertificates": True}),
        (
            b"net.tls.weakCertificateValidation: true",
            {"tlsAllowConnectionsWithoutCertificates": True},
        ),
        (
            b"security: {enableLocalhostAuthBypass: false}",
            {"setParameter": {"enableLocalhostAuthBypass": "false"}},
        ),
    ],
)
def test_mongods_other_spellings_mean_the_same(settings_of, content, expected):
    assert settings_of(content) == Settings(port=0, **expected)


def test_the_transition_to_auth_outranks_authorization_as_in_mongod(settings_of):
    assert settings_of(b"security: {authorization: enabled, keyFile: k}").auth
    assert not settings_of(
        b"security: {authorization: enabled, keyFile: k, transitionToAuth: true}"
    ).auth


def test_an_empty_file_changes_nothing(settings_of):
    assert settings_of(b"# nothing yet\n") == Settings(port=0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"net: {}\nsharding:\n  clusterRole: shardsvr", "line 3: sharding.clusterRole is not sup"),
        (b"security: {authorization: yes}", "must be one of enabled, disabled"),
        (b"security: enabled", "security is not supported"),
        (b"net:\n  port: many", "line 2: argument --port"),
        (b"net:\n  ipv6: maybe", "expected true or false"),
        (b"net:\n  port: 1\n bindIp: a", "line 3: it is not YAML"),
        (b"net: &a {tls: *a}", "line 1: net.tls.tls"),
        (b"just words", "expected `name: value`"),
        (b"port=1\nshardsvr=true", "line 2: --shardsvr is not supported"),
        ("net: {}".encode("utf-16"), "not text in UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(settings_of, content, message):
    with pytest.raises(StartupError, match=message):
        settings_of(content)
