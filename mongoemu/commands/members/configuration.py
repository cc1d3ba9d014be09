"""`replSetInitiate` and `replSetReconfig` with several members: maps each host to a member."""

from contextlib import ExitStack

from mongoemu.commands.members import peers
from mongoemu.commands.members.forming import form
from mongoemu.commands.members.links import Link
from mongoemu.commands.members.relay import Relay
from mongoemu.execution.kinds.server_documents import (
    DEFAULT_CONCERNS,
    SET_ROLE,
    keep_document,
    keep_set_configuration,
    kept_document,
)
from mongoemu.node.members.member import PRIMARY, Member
from mongoemu.node.operation import Operation
from mongoemu.node.state import Node
from mongoemu.node.topology import LOOPBACK_NAMES, defaults_to_majority, with_defaults
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError
from mongoemu_storage.values.types import Document

_INCOMPATIBLE = codes.NewReplicaSetConfigurationIncompatible


async def adopt(operation: Operation, config: Document) -> None:
    """Apply a configuration. Each host is a member of this server, or a process that will relay."""
    node, topology = operation.node, operation.node.topology
    if topology.is_forming:
        message = (
            "Cannot run replSetReconfig because the node is currently updating its configuration"
        )
        raise MongoError(codes.ConfigurationInProgress, message)
    topology.is_forming = True
    try:
        with ExitStack() as unused:
            resolver = _HostResolver(operation, unused)
            await resolver.resolve([entry["host"] for entry in config["members"]])
            _check(operation, resolver, config)
            await resolver.start_relays()
            unused.pop_all()
    finally:
        topology.is_forming = False
    topology.initiated = True
    config = {**config, "version": max(config["version"], topology.config["version"])}
    if node.members is None:
        form(node, resolver.members, config)
    else:
        node.members.members[:] = resolver.members
        node.members.take_configuration(config)
        node.members.settle(operation.client)
        topology.announce_change()
    keep_set_configuration(node)
    if resolver.links:
        keep_document(node, SET_ROLE, {"_id": "first", "host": resolver.members[0].host})
    for member, link in resolver.links.items():
        node.tasks.start_soon(link.keep, member)


def resume(node: Node, role: Document) -> None:
    """After a restart on `--dbpath`, resume this process's role in a multi-process replica set."""
    config = node.topology.kept_for_several
    if role["_id"] == "relay":
        node.part(Relay).wait_for_first(role["host"])
    elif config:
        hosts = [entry["host"] for entry in config["members"] if entry["host"] != role["host"]]
        links = {_relayed(host, link := Link(node, host)): link for host in hosts}
        for member in links:
            member.is_lost = True
        node.topology.initiated = True
        form(node, [Member(role["host"], node.topology.port, node.ports), *links], config)
        for member, link in links.items():
            node.tasks.start_soon(link.keep, member)


def _relayed(host: str, link: Link) -> Member:
    return Member(host, peers.split_host(host)[1], link, is_relayed=True)


class _HostResolver:
    """Finds each host's member: one of this server's, or a new one behind a link to a relay."""

    def __init__(self, operation: Operation, unused: ExitStack) -> None:
        self._node = node = operation.node
        self._command = operation.command.name
        self._unused = unused
        if node.members is None:
            self.members = [Member(node.topology.host, node.topology.port, node.ports)]
            self.members[0].process_id = node.topology.process_id
            self.members[0].counter = node.topology.counter
        else:
            self.members = list(node.members.members)
        self.asked = operation.client.member or self.members[0]
        self.hosts: dict[Member, str] = {}
        self.links: dict[Member, Link] = {}

    async def resolve(self, hosts: list[str]) -> None:
        failures = {}
        for host in hosts:
            try:
                member = self._known(host) or await self._contact(host)
            except MongoError as error:
                failures[host] = error
                continue
            if self.hosts.setdefault(member, host) != host:
                message = f"The hosts {self.hosts[member]} and {host} are the same member"
                raise MongoError(codes.InvalidReplicaSetConfig, message)
        # Behind a port mapping, the server may not reach its own members by name; match by port.
        for host, failure in list(failures.items()) if self._node.settings.members > 1 else ():
            spare = (m for m in self.members if m not in self.hosts and not m.is_relayed)
            found = next((m for m in spare if m.port == peers.split_host(host)[1]), None)
            if found is not None and failure.code == codes.HostUnreachable:
                self.hosts[found] = host
                del failures[host]
        if failures:
            raise self._quorum_failure(failures)

    async def start_relays(self) -> None:
        first = self.hosts.get(self.members[0], self.members[0].host)
        for member, link in self.links.items():
            try:
                await link.instruct(first)
            except MongoError as error:
                raise self._quorum_failure({member.host: error}) from None
        for member, host in self.hosts.items():
            member.name = host

    def _known(self, host: str) -> Member | None:
        name, port = peers.split_host(host)
        for member in self.members:
            is_own_port = name in LOOPBACK_NAMES and port == member.port and not member.is_relayed
            if host == member.host or is_own_port:
                return member
        return None

    async def _contact(self, host: str) -> Member:
        link = Link(self._node, host)
        self._unused.callback(link.close)
        process_id = await link.greet()
        if own := next((each for each in self.members if each.process_id == process_id), None):
            link.close()
            return own
        await link.exchange_proofs()
        if self._node.settings.members > 1:
            message = "it is another process, and a set of --members has only its own"
            raise MongoError(codes.InvalidReplicaSetConfig, message)
        self.members.append(member := _relayed(host, link))
        self.links[member] = link
        return member

    def _quorum_failure(self, failures: dict[str, MongoError]) -> MongoError:
        reasons = ", ".join(f"{host} failed with {each.message}" for host, each in failures.items())
        return MongoError(
            codes.NodeNotFound,
            f"{self._command} quorum check failed because not all proposed set members responded "
            f"affirmatively: {reasons}",
        )


def _check(operation: Operation, resolver: _HostResolver, config: Document) -> None:
    topology, asked = operation.node.topology, resolver.asked
    is_first = operation.command.name == "replSetInitiate"
    label = f"{{version: {config['version']}, term: {0 if is_first else topology.term}}}"
    label += f" for replica set {topology.set_name}"
    if asked not in resolver.hosts:
        code = codes.InvalidReplicaSetConfig if is_first else codes.NodeNotFound
        raise MongoError(
            code, f"No host described in new configuration with {label} maps to this node"
        )
    if is_first or operation.arguments.get("force"):
        return
    if operation.node.members is not None and asked.state != PRIMARY:
        message = "replSetReconfig should only be run on a writable PRIMARY. "
        message += f"Current state {asked.state};"
        raise MongoError(codes.NotWritablePrimary, message).within("New config is rejected")
    old, new = (
        {entry["_id"]: with_defaults(entry) for entry in each["members"]}
        for each in (topology.config, config)
    )
    own = next(entry for entry in new.values() if entry["host"] == resolver.hosts[asked])
    if not own["priority"]:
        raise MongoError(
            codes.NodeNotElectable,
            f"This node, {own['host']}, with _id MemberId({own['_id']}) is not electable under the "
            f"new configuration with {label}",
        )
    old_voters, new_voters = ({key for key in each if each[key]["votes"]} for each in (old, new))
    if len(old_voters ^ new_voters) > 1:
        message = "Non force replica set reconfig can only add or remove at most 1 voting member."
        raise MongoError(_INCOMPATIBLE, message)
    has_default = "defaultWriteConcern" in kept_document(operation.node, DEFAULT_CONCERNS)
    if not has_default and defaults_to_majority(config) != defaults_to_majority(topology.config):
        raise MongoError(
            _INCOMPATIBLE,
            "Reconfig attempted to install a config that would change the implicit default "
            "write concern. Use the setDefaultRWConcern command to set a cluster-wide write "
            "concern and try the reconfig again.",
        )
