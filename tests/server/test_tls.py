import os
import subprocess
import sys
from datetime import datetime

import pymongo
import pytest
import trustme

import mongoemu
from mongoemu.launch.ping import why_not_ready
from tests.processes import server_process


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    blobs = {
        "ca": authority.cert_pem,
        "server": authority.issue_cert("localhost", "127.0.0.1").private_key_and_cert_chain_pem,
        "client": authority.issue_cert("client.test").private_key_and_cert_chain_pem,
        "stranger": trustme.CA().issue_cert("client.test").private_key_and_cert_chain_pem,
        "expired": authority.issue_cert(
            "client.test", not_after=datetime(2020, 1, 1)
        ).private_key_and_cert_chain_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return {name: str(folder / name) for name in blobs}


def answers(server, pem, *, tls=True, certificate=None):
    options = f"tls=true&tlsCAFile={pem['ca']}" if tls else ""
    if certificate:
        options += f"&tlsCertificateKeyFile={pem[certificate]}"
    return why_not_ready(f"mongodb://127.0.0.1:{server.port}/?{options}") is None


def test_a_driver_logs_in_and_moves_a_large_document(pem):
    tls = {"tlsMode": "requireTLS", "tlsCertificateKeyFile": pem["server"]}
    document = {"_id": 1, "data": os.urandom(3_000_000)}
    with (
        mongoemu.Server(root_username="r@t", root_password="p :/", **tls) as server,
        pymongo.MongoClient(server.uri, tlsCAFile=pem["ca"]) as client,
    ):
        client.db.c.insert_one(document)
        assert client.db.c.find_one() == document


@pytest.mark.parametrize(
    ("mode", "plain"), [("requireTLS", False), ("preferTLS", True), ("allowTLS", True)]
)
def test_the_mode_decides_whether_plain_clients_are_served(pem, mode, plain):
    with mongoemu.Server(tlsMode=mode, tlsCertificateKeyFile=pem["server"]) as server:
        assert (answers(server, pem, tls=False), answers(server, pem)) == (plain, True)


@pytest.mark.parametrize(
    ("options", "served"),
    [
        ({}, ["client"]),
        ({"tlsAllowConnectionsWithoutCertificates": True}, [None, "client"]),
        ({"tlsAllowInvalidCertificates": True}, ["client", "stranger", "expired"]),
        (
            {"tlsAllowInvalidCertificates": True, "tlsDisabledProtocols": "TLS1_3"},
            ["client", "stranger", "expired"],
        ),
        (
            {"tlsAllowInvalidCertificates": True, "tlsAllowConnectionsWithoutCertificates": True},
            [None, "client", "stranger", "expired"],
        ),
    ],
)
def test_client_certificates_are_checked_against_the_authority(pem, options, served):
    files = {"tlsCertificateKeyFile": pem["server"], "tlsCAFile": pem["ca"]}
    with mongoemu.Server(tlsMode="requireTLS", **files, **options) as server:
        names = (None, "client", "stranger", "expired")
        assert [name for name in names if answers(server, pem, certificate=name)] == served


def test_an_encrypted_key_needs_its_password(pem, tmp_path):
    from cryptography.hazmat.primitives import serialization as s

    with open(pem["server"], "rb") as file:
        key, begin, certificate = file.read().partition(b"-----BEGIN CERTIFICATE")
    locked = s.load_pem_private_key(key, None).private_bytes(
        s.Encoding.PEM, s.PrivateFormat.PKCS8, s.BestAvailableEncryption(b"open")
    )
    (path := tmp_path / "locked").write_bytes(locked + begin + certificate)
    options = {"tlsMode": "requireTLS", "tlsCertificateKeyFile": path}
    with pytest.raises(mongoemu.StartupError, match="password"):
        mongoemu.Server(**options).start()
    with mongoemu.Server(tlsCertificateKeyFilePassword="open", **options) as server:
        assert answers(server, pem)


def test_the_health_check_finds_a_server_that_wants_certificates(pem, tmp_path):
    environment = {**os.environ, "MONGOEMU_ADDRESS_FILE": str(tmp_path / "address")}
    flags = ["--auth", "--tlsMode", "requireTLS", "--tlsCertificateKeyFile", pem["server"]]
    ping = [sys.executable, "-m", "mongoemu", "ping"]
    with server_process(*flags, "--tlsCAFile", pem["ca"], env=environment):
        assert subprocess.run(ping, env=environment).returncode == 0
    assert subprocess.run(ping, env=environment).returncode == 1
