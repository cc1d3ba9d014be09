"""Small projects, which run pytest in a process of their own."""

import os
import subprocess
import sys
from importlib.metadata import version
from textwrap import dedent


def run_pytest(folder, *arguments, settings=""):
    plugins = ["mongoemu.testing.plugin", "pytest_asyncio.plugin"]
    command = [sys.executable, "-m", "pytest", "-q", "-W", "error", *arguments]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": ",".join(plugins)}
    lines = ["[pytest]", settings]
    if not version("pytest-asyncio").startswith("0.21"):  # the last for pytest 7.0 lacks it
        lines.insert(1, "asyncio_default_fixture_loop_scope = function")
    (folder / "pytest.ini").write_text("\n".join(lines))
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def write(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(dedent(text))
