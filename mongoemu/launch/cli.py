"""The `mongoemu` command: starts a server, or runs a subcommand such as `ping` or `run`."""

import sys

from mongoemu.launch import container, tools
from mongoemu.launch.configuration import embedded_settings, with_config
from mongoemu.launch.flags import UsageError, parse_flags
from mongoemu.launch.serving import serve
from mongoemu.node.settings import Settings, StartupError, announce, require_unix


def _server(words: list[str]) -> int:
    options = parse_flags(words)
    if options.pop("version", False):
        settings = Settings(server_version=container.server_version(options))
        return tools.print_version(settings.version_profile)
    options = with_config(options)
    if options.pop("shutdown", False):
        require_unix("--shutdown")
        from mongoemu.launch.daemon import shut_down

        shut_down(options.get("dbpath") or container.data_folder())
    else:
        fork, pidfilepath = options.pop("fork", False), options.pop("pidfilepath", None)
        serve(Settings.of(container.with_environment(options)), fork, pidfilepath)
    return 0


def _run(words: list[str]) -> int:
    require_unix("`mongoemu run`")
    from mongoemu.launch.running import run_with_server

    split = words.index("--") if "--" in words else len(words)
    if not (command := words[split + 1 :]) and not {"-h", "--help"} & {*words}:
        raise UsageError("expected: mongoemu run [FLAGS] -- COMMAND")
    options = container.with_environment(parse_flags(words[:split]))
    return run_with_server(embedded_settings(options), command)


_COMMANDS = {"run": _run, "ping": tools.ping, "token": tools.print_token}


def main() -> int:
    words = sys.argv[1:]
    try:
        if words and words[0] in _COMMANDS:
            return _COMMANDS[words[0]](words[1:])
        return _server(words)
    except StartupError as error:
        announce(error)
        return 2 if isinstance(error, UsageError) else 1
