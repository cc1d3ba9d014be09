"""The commands that read, clear and rotate the server's log."""

from mongoemu.commands.table import command
from mongoemu.node.operation import Operation
from mongoemu.query.fields import STRING, anything
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, invalid_options
from mongoemu_storage.values.types import Document

_NOT_ROTATED = "Log rotation failed due to one or more errors"


@command("getLog", {"getLog": STRING}, admin_only=True)
async def get_log(operation: Operation) -> Document:
    log = operation.node.server_log
    match operation.arguments["getLog"]:
        case "*":
            return {"names": ["global", "startupWarnings"]}
        case "global":
            return {"totalLinesWritten": log.lines_written, "log": log.lines()}
        case "startupWarnings":
            return {"totalLinesWritten": 0, "log": []}
        case name:
            raise MongoError(codes.OperationFailed, f"No log named '{name}'")


@command("clearLog", {"clearLog": STRING}, admin_only=True)
async def clear_log(operation: Operation) -> Document:
    if operation.arguments["clearLog"] != "global":
        raise invalid_options("Only the 'global' log can be cleared")
    operation.node.server_log.clear()
    return {}


@command("logRotate", {"logRotate": anything}, admin_only=True)
async def rotate_log(operation: Operation) -> Document:
    kind = operation.arguments.get("logRotate")
    if type(kind) is str and kind != "server":
        raise MongoError(codes.NoSuchKey, _NOT_ROTATED)
    try:
        operation.node.server_log.rotate()
    except OSError as error:
        raise MongoError(codes.FileRenameFailed, f"{_NOT_ROTATED}: {error.strerror}") from None
    return {}
