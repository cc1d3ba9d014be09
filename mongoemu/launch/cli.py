"""The `mongoemu` command. Its first word may name another command than the server."""

import sys

from mongoemu.launch import container, tools
from mongoemu.launch.flags import server_options
from mongoemu.launch.serving import serve
from mongoemu.node.settings import Settings, StartupError, announce

_COMMANDS = {"ping": tools.ping, "token": tools.print_token}


def main() -> int:
    words = sys.argv[1:]
    try:
        if words and words[0] in _COMMANDS:
            return _COMMANDS[words[0]](words[1:])
        serve(Settings.of(container.with_environment(server_options(words))))
    except StartupError as error:
        announce(error)
        return 1
    return 0
