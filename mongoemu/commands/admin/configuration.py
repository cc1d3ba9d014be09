"""The commands that show and change a server's options, parameters and default concerns."""

from typing import Any

from mongoemu.commands.checks.concerns import parse_write_concern, unmet
from mongoemu.commands.table import command
from mongoemu.execution.kinds.server_documents import DEFAULT_CONCERNS, keep_document, kept_document
from mongoemu.node.arguments import own_arguments
from mongoemu.node.command import ALL_LEVELS
from mongoemu.node.operation import Operation
from mongoemu.node.parameters import READ_ONLY, STARTUP_ONLY, coerce
from mongoemu.node.topology import REPLICA_SET, defaults_to_majority
from mongoemu.query.fields import BOOL, STRING, Dated, Fields, anything, flag, one_of, whole
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value, invalid_options, unsupported
from mongoemu_storage.values.render import render
from mongoemu_storage.values.types import Document, date_from_millis, timestamp

_GET_OPTIONS = Fields(
    {
        "showDetails": flag,
        "allParameters": flag,
        "setAt": Dated(one_of("startup", "runtime"), since="8.0"),
    }
)
_SET_AT = {"startup": "settableAtStartup", "runtime": "settableAtRuntime"}
_IMPLICIT_CONCERNS = {
    "defaultReadConcern": {"level": "local"},
    "defaultWriteConcern": {"w": "majority", "wtimeout": 0},
}


@command("getParameter", admin_only=True)
async def get_parameter(operation: Operation) -> Document:
    request, parameters = operation.arguments["getParameter"], operation.node.parameters
    known = _GET_OPTIONS.in_version(operation.profile.version)
    options = known(request, "getParameter") if type(request) is dict else {}
    everything = request == "*" or options.get("allParameters")
    names = sorted(name for name in parameters if everything or name in operation.arguments)
    if "setAt" in options:
        names = [name for name in names if _details(name, None)[_SET_AT[options["setAt"]]]]
    if not names:
        raise invalid_options("no option found to get")
    if options.get("showDetails"):
        return {name: _details(name, parameters[name]) for name in names}
    return {name: parameters[name] for name in names}


def _details(name: str, value: Any) -> Document:
    return {
        "value": value,
        "settableAtRuntime": _is_settable(name),
        "settableAtStartup": name not in READ_ONLY,
    }


def _is_settable(name: str) -> bool:
    return name not in READ_ONLY and name not in STARTUP_ONLY


@command("setParameter", admin_only=True)
async def set_parameter(operation: Operation) -> Document:
    parameters, given = operation.node.parameters, own_arguments(operation.arguments)
    advice = "use help:true to see options "
    if not given:
        raise invalid_options(f"no option found to set, {advice}")
    for name in given:
        if name not in parameters:
            raise invalid_options(f"attempted to set unrecognized parameter [{name}], {advice}")
        if not _is_settable(name):
            raise MongoError(codes.IllegalOperation, f"not allowed to change [{name}] at runtime")
    was = parameters[min(given)]
    for name, value in [(name, coerce(name, value)) for name, value in given.items()]:
        parameters[name] = parameters[name] | value if type(value) is dict else value
    return {"was": was}


@command("getCmdLineOpts", {}, admin_only=True)
async def get_command_line_options(operation: Operation) -> Document:
    """The options in force, as mongod would have been given them."""
    node = operation.node
    settings, topology = node.settings, node.topology
    given = {"enableTestCommands": int(node.parameters["enableTestCommands"])}
    parameters = {name: str(value) for name, value in (settings.setParameter | given).items()}
    parsed: Document = {"net": {"bindIp": settings.bind_ip, "port": operation.endpoint.port}}
    argv = ["mongoemu", "--bind_ip", settings.bind_ip, "--port", str(operation.endpoint.port)]
    if topology.kind == REPLICA_SET:
        parsed["replication"] = {"replSet": topology.set_name}
        argv += ["--replSet", topology.set_name]
    parsed["setParameter"] = parameters
    for name, text in parameters.items():
        argv += ["--setParameter", f"{name}={text}"]
    if settings.dbpath is not None:
        parsed["storage"] = {"dbPath": str(settings.dbpath)}
        argv += ["--dbpath", str(settings.dbpath)]
    return {"argv": argv, "parsed": parsed}


@command(
    "setFeatureCompatibilityVersion",
    {"setFeatureCompatibilityVersion": STRING, "confirm": flag},
    admin_only=True,
    write_concern=True,
)
async def set_feature_compatibility_version(operation: Operation) -> Document:
    version = operation.arguments["setFeatureCompatibilityVersion"]
    older = operation.node.profile.older_compatibility_versions
    if version in older and not operation.arguments.get("confirm"):
        raise MongoError(
            7369100,
            "Once you have downgraded the FCV, if you choose to downgrade the binary version, it "
            "will require support assistance. Please re-run this command with 'confirm: true' to "
            "acknowledge this and continue with the FCV downgrade.",
        )
    if version in older:
        raise unsupported(f"feature compatibility version {version}")
    if version != operation.node.profile.version:
        expected = " or ".join(f"'{each}'" for each in (*older, operation.node.profile.version))
        raise MongoError(
            4926900,
            f"Invalid feature compatibility version value '{version}'; expected {expected}. "
            f"See https://docs.mongodb.com/master/release-notes/{older[0]}-compatibility/"
            "#feature-compatibility.",
        )
    if not operation.arguments.get("confirm"):
        raise MongoError(
            7369100,
            "Once you have downgraded the FCV, if you choose to downgrade the binary version, it "
            "will require support assistance. Please re-run this command with 'confirm: true' to "
            "acknowledge this and continue with the FCV downgrade.",
        )
    return {}


@command("getDefaultRWConcern", {"inMemory": BOOL}, admin_only=True)
async def get_default_concerns(operation: Operation) -> Document:
    return _default_concerns(operation)


def _chosen_concerns(operation: Operation) -> Document:
    kept = kept_document(operation.node, DEFAULT_CONCERNS)
    return {name: value for name, value in kept.items() if name != "_id"}


def _default_concerns(operation: Operation) -> Document:
    cached = {"inMemory": True} if operation.arguments.get("inMemory") else {}
    chosen = _chosen_concerns(operation)
    sources = {
        f"{name}Source": "global" if name in chosen else "implicit"
        for name in reversed(_IMPLICIT_CONCERNS)
    }
    now = date_from_millis(operation.node.clock.millis())
    implicit = dict(_IMPLICIT_CONCERNS)
    if not defaults_to_majority(operation.node.topology.config):
        del implicit["defaultWriteConcern"]
    return {**implicit, **chosen, **sources, **cached, "localUpdateWallClockTime": now}


@command(
    "setDefaultRWConcern",
    {
        "defaultReadConcern": Fields({"level": one_of(*ALL_LEVELS)}),
        "defaultWriteConcern": Fields({"w": anything, "j": flag, "wtimeout": whole}),
    },
    admin_only=True,
    write_concern=True,
)
async def set_default_concerns(operation: Operation) -> Document:
    """Set the default concerns. A single member accepts only those that it always meets."""
    node, given = operation.node, own_arguments(operation.arguments)
    if not given:
        raise bad_value(
            'At least one of the "defaultReadConcern" or "defaultWriteConcern" fields must be '
            "present",
        )
    if (level := given.get("defaultReadConcern", {}).get("level")) in ("snapshot", "linearizable"):
        raise bad_value(f"level: '{level}' is not suitable for the default read concern")
    earlier = _chosen_concerns(operation)
    if concern := given.get("defaultWriteConcern"):
        given["defaultWriteConcern"] = _default_write_concern(operation, concern)
    elif concern is not None and "defaultWriteConcern" in earlier:
        message = "The global default write concern cannot be unset once it is set."
        raise MongoError(codes.IllegalOperation, message)
    chosen = {name: value for name, value in (earlier | given).items() if value}
    chosen |= {
        "updateOpTime": timestamp(node.log.time),
        "updateWallClockTime": date_from_millis(node.clock.millis()),
    }
    keep_document(node, DEFAULT_CONCERNS, {"_id": "ReadWriteConcernDefaults", **chosen})
    return _default_concerns(operation)


def _default_write_concern(operation: Operation, concern: Document) -> Document:
    nodes = parse_write_concern(concern).get("w", 1)
    if nodes == 0:
        message = "Unacknowledged write concern is not suitable for the default write concern"
        raise bad_value(message)
    modes = operation.node.topology.full_config["settings"]["getLastErrorModes"]
    if operation.node.members and type(nodes) is str and nodes not in ("majority", *modes):
        raise unmet(nodes)
    if nodes not in (1, "majority") and not operation.node.members:
        raise unsupported(
            f"the default write concern {render(concern)}, which one node cannot meet"
        )
    journal = {"j": concern["j"]} if "j" in concern else {}
    return {"w": nodes, **journal, "wtimeout": concern.get("wtimeout", 0)}
