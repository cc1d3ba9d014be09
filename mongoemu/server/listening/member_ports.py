"""The ports of `--members N`: one for each member, all in a row."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from random import SystemRandom

from mongoemu.commands.members.forming import form
from mongoemu.node.members.member import Member
from mongoemu.node.settings import Settings, StartupError
from mongoemu.node.state import Node
from mongoemu.node.topology import Ports
from mongoemu.server.listening.addresses import Addresses
from mongoemu_storage.values.types import Document

_ATTEMPTS = 20
_LOW_PORTS = range(20000, 27000)


def listen_in_a_row(settings: Settings, resources: ExitStack) -> list[Addresses]:
    """Listen on consecutive ports, one for each member. With port 0, retry until a run is free."""
    hosts = ",".join(name for name in settings.bind_ip.split(",") if "/" not in name)
    if not hosts.strip():
        raise StartupError("--members needs a host in --bind_ip, as each member has a port")
    first = replace(settings)
    first.nounixsocket |= not settings.port and not settings.unixSocketPrefix
    others = replace(first, bind_ip=hosts, members=1)
    starts = [settings.port] if settings.port else _free_starts()
    while True:
        with ExitStack() as attempt:
            try:
                row = [Addresses(replace(first, port=starts.pop(0)), attempt)]
                for port in range(row[0].port + 1, row[0].port + settings.members):
                    row.append(Addresses(replace(others, port=port), attempt))
            except StartupError:
                if starts:
                    continue
                raise
            resources.enter_context(attempt.pop_all())
            return row


def _free_starts() -> list[int]:
    """First ports to try: the system's choice, then some below the range that it chooses from.

    Linux gives every other port of that range to clients, and holds each for a minute after it has
    closed. So after a busy run, no two in a row are free there.
    """
    return [0] * _ATTEMPTS + SystemRandom().sample(_LOW_PORTS, _ATTEMPTS)


def hosts_of(settings: Settings, row: list[Addresses]) -> list[str]:
    """The members' hosts. `--advertise` names the first; the others take the next ports."""
    if settings.advertise is None:
        return [addresses.for_replica_set for addresses in row]
    name, _, port = settings.advertise.rpartition(":")
    if not port.isdigit():
        raise StartupError("with --members, --advertise must be HOST:PORT")
    return [f"{name}:{int(port) + place}" for place in range(len(row))]


def start_members(
    node: Node, row: list[Addresses], ports_for: Callable[[Addresses, Member], Ports]
) -> None:
    """Form the set, with the last run's configuration if it had as many members."""
    topology, hosts = node.topology, hosts_of(node.settings, row)
    config = topology.config
    entries: list[Document] = [{"_id": place, "host": host} for place, host in enumerate(hosts)]
    if len((kept := topology.kept_for_several).get("members", ())) == len(row):
        config, entries, topology.initiated = kept, kept["members"], True
        if node.settings.advertise or topology.on_loopback:
            entries = [{**entry, "host": host} for entry, host in zip(entries, hosts)]
    members = [
        Member(entry["host"], addresses.port, node.ports) for entry, addresses in zip(entries, row)
    ]
    for member, addresses in zip(members[1:], row[1:]):
        member.ports = ports_for(addresses, member)
    if not kept and not topology.initiated:
        topology.term = 0  # the first election begins term 1
    form(node, members, {**config, "members": entries}).open()
