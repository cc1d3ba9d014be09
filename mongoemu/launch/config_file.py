"""mongod's configuration file, as YAML or as the older lines of `flag = value`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from mongoemu.launch.flags import UsageError, is_switch, parse_flags
from mongoemu.node.settings import FilePath, StartupError

# Each section's keys, as `key`, or as `key=flag` where the flag has another name.
_SECTIONS = {
    "net": """port bindIp=bind_ip bindIpAll=bind_ip_all ipv6 maxIncomingConnections=maxConns
        listenBacklog compression.compressors=networkMessageCompressors""",
    "net.unixDomainSocket": "pathPrefix=unixSocketPrefix filePermissions",
    **{
        f"net.{name}": f"""mode={name}Mode CAFile=tlsCAFile disabledProtocols=tlsDisabledProtocols
        certificateKeyFile=tlsCertificateKeyFile PEMKeyFile=tlsCertificateKeyFile
        certificateKeyFilePassword=tlsCertificateKeyFilePassword
        PEMKeyPassword=tlsCertificateKeyFilePassword
        allowConnectionsWithoutCertificates=tlsAllowConnectionsWithoutCertificates
        weakCertificateValidation=tlsWeakCertificateValidation {name}OnNormalPorts
        allowInvalidCertificates=tlsAllowInvalidCertificates
        allowInvalidHostnames=tlsAllowInvalidHostnames
        clusterFile=tlsClusterFile clusterPassword=tlsClusterPassword logVersions=tlsLogVersions"""
        for name in ("tls", "ssl")
    },
    "operationProfiling": "slowOpThresholdMs=slowms slowOpSampleRate",
    "processManagement": "fork pidFilePath=pidfilepath timeZoneInfo",
    "replication": "replSet replSetName=replSet oplogSizeMB=oplogSize enableMajorityReadConcern",
    "security": "keyFile clusterAuthMode transitionToAuth",
    "storage": """dbPath=dbpath engine=storageEngine directoryPerDB=directoryperdb
        syncPeriodSecs=syncdelay oplogMinRetentionHours journal.enabled=journal
        journal.commitIntervalMs=journalCommitInterval""",
    "systemLog": """path=logpath logAppend=logappend logRotate quiet timeStampFormat
        syslogFacility""",
}
_FLAG_OF = {
    f"{section}.{key}": flag or key
    for section, keys in _SECTIONS.items()
    for key, _, flag in (entry.partition("=") for entry in keys.split())
}
# Keys whose value chooses the flag.
_CHOICES = {
    "net.unixDomainSocket.enabled": {"true": [], "false": ["--nounixsocket"]},
    "operationProfiling.mode": {
        mode: [f"--profile={level}"] for level, mode in enumerate(("off", "slowOp", "all"))
    },
    "security.authorization": {"enabled": ["--auth"], "disabled": []},
    "security.javascriptEnabled": {"true": [], "false": ["--noscripting"]},
    "systemLog.destination": {"file": [], "syslog": ["--syslog"]},
}
# These keys and their subkeys tune things that mongoemu does not have, so they have no effect.
_TUNING = (
    *("cloud.monitoring", "net.serviceExecutor", "net.wireObjectCheck", "storage.inMemory"),
    *("net.reservedAdminThreads", "storage.mmapv1", "storage.wiredTiger", "systemLog.component"),
    "systemLog.traceAllExceptions",
)
_DEEPEST = 8
_OLD_FORMAT = re.compile(r"(?:\s*+#.*+)*+\s*+\w+\s*=")
_OLD_BOOLEANS = {
    **dict.fromkeys(("", "1", "on", "yes"), "true"),
    **dict.fromkeys(("0", "no", "off"), "false"),
}

Entry = tuple[int, str, str]  # a line's number, a dotted key, and its value


def read_config(path: FilePath) -> dict[str, Any]:
    """The options that the file gives, as `parse_flags` names them."""
    try:
        text = Path(path).read_text("utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise StartupError(f"cannot read {path}: {error.strerror}") from None
    is_old = _OLD_FORMAT.match(text)
    options: dict[str, Any] = {"setParameter": {}, "tuning": []}
    for line, key, value in _old_entries(text) if is_old else _yaml_entries(path, text):
        if any(f"{key}.".startswith(f"{prefix}.") for prefix in _TUNING):
            options["tuning"].append(key)
            continue
        try:
            given = parse_flags(_old_as_flag(key, value) if is_old else _as_flags(key, value))
        except UsageError as error:
            raise UsageError(f"{path}, line {line}: {error}") from None
        options["setParameter"] |= given.pop("setParameter")
        if options.get("bind_ip") == "*":  # `bindIpAll` outranks `bindIp`, wherever it stands
            given.pop("bind_ip", None)
        options |= given
    return options


def _old_entries(text: str) -> Iterator[Entry]:
    for number, line in enumerate(text.splitlines(), 1):
        name, _, value = line.partition("#")[0].partition("=")
        if name.strip():
            yield number, name.strip(), value.strip()


def _yaml_entries(path: FilePath, text: str) -> Iterator[Entry]:
    """Values stay text, as in mongod: `off` is no boolean, and `0700` no decimal number."""

    def leaves(node: yaml.Node, key: str) -> Iterator[Entry]:
        line = node.start_mark.line + 1
        if isinstance(node, yaml.MappingNode) and key.count(".") < _DEEPEST:
            for name, child in node.value:
                yield from leaves(child, f"{key}.{name.value}" if key else name.value)
        elif isinstance(node, yaml.MappingNode):
            raise UsageError(f"{path}, line {line}: {key} is nested too deeply")
        elif not key:
            raise UsageError(f"{path}, line {line}: expected `name: value`")
        elif isinstance(node, yaml.SequenceNode):
            yield line, key, ",".join(str(item.value) for item in node.value)
        elif node.value:
            yield line, key, node.value

    try:
        # Bytes that are not UTF-8 are harmless in a comment, where older files have them.
        uncommented = re.sub(r"(?m)(^|\s)#.*[\udc80-\udcff].*", r"\1", text)
        root = yaml.compose(uncommented.replace("\t", " "), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}, line {line}: it is not YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise UsageError(f"{path} is not text in UTF-8; save it as that") from None
    return leaves(root, "") if root is not None else iter(())


def _as_flags(key: str, value: str) -> list[str]:
    section, _, name = key.partition(".")
    if section == "setParameter" or key == "security.enableLocalhostAuthBypass":
        return [f"--setParameter={name}={value}"]
    if key == "systemLog.verbosity":
        return ["--verbose"] if value.isdecimal() and int(value) else []
    if key in _CHOICES:
        if value not in _CHOICES[key]:
            raise UsageError(f"{key} must be one of {', '.join(_CHOICES[key])}, not {value!r}")
        return _CHOICES[key][value]
    if key not in _FLAG_OF:
        raise UsageError(f"{key} is not supported")
    return _as_flag(_FLAG_OF[key], value)


def _old_as_flag(name: str, value: str) -> list[str]:
    if name == "verbose" or name.startswith("vv"):  # `verbose = vv`, or `vv = true`
        return ["--verbose"] if value not in ("", "false") else []
    return _as_flag(name, _OLD_BOOLEANS.get(value.lower(), value) if is_switch(name) else value)


def _as_flag(name: str, value: str) -> list[str]:
    if not is_switch(name):
        return [f"--{name}={value}"]
    if value.lower() not in ("true", "false"):
        raise UsageError(f"expected true or false, not {value!r}")
    return [f"--{name}"] if value.lower() == "true" else []
