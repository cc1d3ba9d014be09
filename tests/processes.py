"""The command-line server as a child process."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def server_process(*flags, port=0, **popen):
    """Give the process once it is ready, with `uri` and `port` set on it."""
    command = [sys.executable, "-m", "mongoemu", "--port", str(port), *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            process.uri = process.stdout.readline().split()[-1]
            process.port = int(process.uri.split(",")[0].rpartition(":")[2].partition("/")[0])
            yield process
        finally:
            process.kill()
