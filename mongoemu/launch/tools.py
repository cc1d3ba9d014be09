"""The commands that start no server: `mongoemu ping`, `mongoemu token` and `--version`."""

from mongoemu.launch import container
from mongoemu.launch.flags import Parser
from mongoemu.node.settings import announce
from mongoemu.versions import Profile

_DEFAULT_URI = "mongodb://127.0.0.1:27017"


def ping(words: list[str]) -> int:
    from mongoemu.launch.ping import why_not_ready

    parser = Parser(prog="mongoemu ping", description="Exit with 0 if a server is ready.")
    parser.add_argument("uri", nargs="?", metavar="URI", default=None)
    uri = parser.parse_args(words).uri
    own = container.published_address() if uri is None else None
    if problem := why_not_ready(own or (_DEFAULT_URI if uri is None else uri), own is not None):
        announce(problem)
    return 1 if problem else 0


def print_token(words: list[str]) -> int:
    from mongoemu.changes.tokens import token_from_text
    from mongoemu_storage.values.errors import MongoError
    from mongoemu_storage.values.render import render

    parser = Parser(prog="mongoemu token", description="Print a resume token's fields.")
    parser.add_argument("data", metavar="HEX", help="its _data; base64 for a token of MongoDB 3.6")
    parser.add_argument(
        "--type-bits", type=bytes.fromhex, default=None, metavar="HEX", help="its _typeBits"
    )
    options = parser.parse_args(words)
    try:
        token = token_from_text(options.data, options.type_bits)
    except MongoError as error:
        announce(error)
        return 1
    for name, value in token.describe().items():
        print(f"{name}: {render(value)}".encode(errors="backslashreplace").decode())
    return 0


def print_version(profile: Profile) -> int:
    """Print the version in mongod's format, which launchers parse."""
    import json
    from importlib.metadata import version

    build = {"version": profile.release, "gitVersion": "mongoemu", "mongoemu": version("mongoemu")}
    text = f"db version v{profile.release}\nBuild Info: {json.dumps(build, indent=4)}\n"
    print(text, end="")  # in one write, since `| head -1` closes the pipe after it
    return 0
