import signal
import subprocess
import sys

import pytest

RUN = [sys.executable, "-m", "mongoemu", "run"]
CLIENT = "import os, pymongo; client = pymongo.MongoClient(os.environ['MONGODB_URI'])\n"


def run(*words):
    return subprocess.run([*RUN, *map(str, words)], capture_output=True, text=True, timeout=60)


def test_the_command_gets_a_seeded_server_and_keeps_its_output_and_status(tmp_path):
    (tmp_path / "items.json").write_text('{"_id": 7}')
    program = CLIENT + "print(client.test.items.find_one()); exit(3)"
    result = run("--load", tmp_path, "--", sys.executable, "-c", program, "--port", "--")
    assert (result.returncode, result.stdout) == (3, "{'_id': 7}\n")


def test_the_command_may_outlive_the_server():
    program = CLIENT + "try: client.admin.command('shutdown')\nexcept Exception: exit(4)"
    assert run("--", sys.executable, "-c", program).returncode == 4


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--", "/no/such/program"], 127, "cannot run /no/such/program"),
        (["--", "/"], 126, "cannot run /"),
        (["true"], 2, "-- COMMAND"),
        (["--fork", "--", "true"], 1, "fork"),
    ],
)
def test_what_cannot_run_is_named(words, status, message):
    result = run(*words)
    assert result.returncode == status
    assert message in result.stderr


def test_a_signal_reaches_the_command():
    program = "print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*RUN, "--", sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
