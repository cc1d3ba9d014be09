"""The command table. An entry says what its command needs, and the dispatcher applies that."""

from functools import partial
from importlib import import_module

from mongoemu.node.command import Command
from mongoemu.node.operation import Handler
from mongoemu.versions import Registry

# Modules of this package. Each is imported when a command is not found in those before it.
_FAMILIES = (
    "admin.handshake",
    "writes.insert",
    "admin.session_commands",
    "reads.find",
    "writes.update",
    "catalog.collections",
    "catalog.index_builds",
    "catalog.indexes",
    "writes.find_and_modify",
    "reads.count",
    "reads.get_more",
    "reads.aggregate",
    "reads.distinct",
    "catalog.listing",
    "catalog.modification",
    "catalog.renaming",
    "writes.bulk_write",
    "explain.command",
    "catalog.plan_cache",
    "reads.map_reduce",
    "catalog.apply_ops",
    "catalog.api_audit",
    "controls.faults.fail_points",
    "admin.replica_set.elections",
    "admin.monitoring.diagnostics",
    "admin.configuration",
    "admin.replica_set.management",
    "admin.monitoring.server_status",
    "admin.monitoring.statistics",
    "admin.cluster_parameters",
    "reads.key_ranges",
    "admin.monitoring.current_operations",
    "admin.integrity",
    "admin.maintenance",
    "controls.rewinding",
    "controls.clock",
    "controls.isolation",
    "controls.outage",
    "controls.members",
    "admin.monitoring.logs",
    "controls.watching.profiler",
    "access.login",
    "access.users",
    "access.roles",
    "catalog.search_indexes",
    "controls.search_hold",
)


class _Declaration(Command):
    """As a decorator, it puts the command and its handler in the table."""

    def __call__(self, handler: Handler) -> Handler:
        self.handler = handler
        for name in self.names:
            COMMANDS.add(name, self, self.span)
        return handler


command = _Declaration
write_command = partial(command, writes=True, in_transaction=True, retryable=True, stable=True)
COMMANDS: Registry[Command] = Registry()


def find_command(name: str, version: str | None = None) -> Command | None:
    """The command of this name in `version`, or in any version if that is None."""
    for family in _FAMILIES:
        if name in COMMANDS:
            break
        import_module(f"mongoemu.commands.{family}")
    return COMMANDS.get(name) if version is None else COMMANDS.find(name, version)


def all_commands(version: str) -> list[Command]:
    for family in _FAMILIES:
        import_module(f"mongoemu.commands.{family}")
    return [entry for name, entry in sorted(COMMANDS.of(version).items()) if name == entry.name]
