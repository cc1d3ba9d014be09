"""The real clients that `make interop` has installed into `.tools`."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
PROGRAMS = Path(__file__).parent / "programs"
MONGOD = TOOLS / "mongodb-8.0/bin/mongod"

_EXECUTABLES = {
    "mongo": TOOLS / "mongodb-4.2/bin/mongo",
    "mongosh": TOOLS / "node_modules/.bin/mongosh",
    "node": "node",
    "python": TOOLS / "python/bin/python",
}
# mongosh would otherwise call home for telemetry, updates and snippets.
_MONGOSH_CONFIG = {
    "enableTelemetry": False,
    "disableGreetingMessage": True,
    **dict.fromkeys(("telemetryEndpoint", "updateURL", "snippetIndexSourceURLs"), ""),
}


def run(name, *arguments, typed="", check=True):
    """What the client printed, errors included. It gets a home folder of its own."""
    executable = _EXECUTABLES.get(name, MONGOD.with_name(name))
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, ".mongodb/mongosh/config")
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps(_MONGOSH_CONFIG))
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "NODE_PATH": str(TOOLS / "node_modules"),
            "MONGOSH_FORCE_DISABLE_TELEMETRY_FOR_TESTING": "1",
        }
        finished = subprocess.run(
            [executable, *map(str, arguments)],
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=environment,
            timeout=90,
        )
    assert not check or finished.returncode == 0, finished.stdout
    return finished.stdout
