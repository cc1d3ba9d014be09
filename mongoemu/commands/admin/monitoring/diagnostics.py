"""What a server tells of its host, its connection and its commands, and the commands for tests."""

import os
import platform
import sys

from bson import Int64

from mongoemu.commands.table import all_commands, command
from mongoemu.node.command import Command
from mongoemu.node.operation import Operation
from mongoemu.versions import Profile
from mongoemu_storage.values.types import Document, date_from_millis


@command("whatsmyuri")
async def whats_my_uri(operation: Operation) -> Document:
    return {"you": operation.client.address}


@command("hostInfo", {})
async def host_info(operation: Operation) -> Document:
    host = platform.uname()
    system = {
        "currentTime": date_from_millis(operation.node.clock.millis()),
        "hostname": f"{host.node}:{operation.endpoint.port}",
        "cpuAddrSize": sys.maxsize.bit_length() + 1,
    }
    if sys.platform != "win32":
        system["memSizeMB"] = Int64(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20)
    system |= {"numCores": os.cpu_count(), "cpuArch": host.machine}
    described = {"type": host.system, "name": host.system, "version": f"Kernel {host.release}"}
    return {"system": system, "os": described, "extra": {}}


@command("listCommands")
async def list_commands(operation: Operation) -> Document:
    entries = all_commands(operation.node.profile.version)
    return {"commands": {entry.name: _describe(entry, operation.profile) for entry in entries}}


def _describe(entry: Command, profile: Profile) -> Document:
    return {
        "help": "",
        "secondaryOk": not entry.writes,
        "adminOnly": entry.admin_only,
        "apiVersions": ["1"] if entry.is_stable_in(profile) else [],
        "deprecatedApiVersions": ["1"] if entry.deprecated else [],
    }


@command("echo")
async def echo(operation: Operation) -> Document:
    return {"echo": operation.body}


@command("testVersion2")
async def test_version_2(operation: Operation) -> Document:
    """Drivers' tests send this and `testDeprecation` to see the Stable API refuse them."""
    return {}


@command("testDeprecation", stable=True, deprecated=True)
async def test_deprecation(operation: Operation) -> Document:
    return {name: value for name, value in operation.arguments.items() if name.startswith("api")}
