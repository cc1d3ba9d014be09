"""Connection strings, rewritten as text. pymongo's parser would look up SRV records."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

from mongoemu.testing.server import Server

Address = tuple[str, int]

DEFAULT_PORT = 27017
_URI = re.compile(r"(?:(mongodb(?:\+srv)?)://)?([^/?]*@)?([^/?]*)/?([^?]*)\??(.*)", re.DOTALL)
_ADDRESS = re.compile(r"(?:\[([^\]]+)\]|([^\s:/@,\[\]]+))(?::([0-9]{1,5}))?")
_LOOPBACK = frozenset({"127.0.0.1", "::1", "0.0.0.0"})
# Prefixes of option names, in lower case.
_DEPLOYMENT_OPTIONS = ("replicaset", "loadbalanced", "srv", "proxy")
_TLS_OPTIONS = ("tls", "ssl")
_LOGIN_OPTIONS = ("username", "password", "auth")


class Uri(NamedTuple):
    scheme: str
    login: str  # with its `@`
    hosts: str
    database: str
    options: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Also accepts a bare list of hosts, such as `a:1,b:2`."""
        parts = _URI.fullmatch(text)
        assert parts is not None
        return cls(*parts.groups(""))

    def without_srv(self) -> Self:
        kept = (each for each in self.options.split("&") if not each.lower().startswith("srv"))
        return self._replace(scheme="mongodb", options="&".join(kept))

    def __str__(self) -> str:
        query = f"?{self.options}" if self.options else ""
        path = f"/{self.database}" if self.database or query else ""
        return f"{self.scheme}://{self.login}{self.hosts}{path}{query}"


def parse_address(text: str, default_port: int = DEFAULT_PORT) -> Address | None:
    """The host and port. Every name of the loopback interface becomes `localhost`."""
    if (parts := _ADDRESS.fullmatch(text.strip())) is None:
        return None
    host = (parts[1] or parts[2]).lower()
    return "localhost" if host in _LOOPBACK else host, int(parts[3] or default_port)


def fill_template(template: str, uri: str) -> str:
    """Fill in a `mongoemu_env` template. `{uri}/shop?w=1` keeps the options that `uri` has."""
    server = Uri.parse(uri)
    first = server.hosts.partition(",")[0]
    host, port = re.sub(r":\d+$", "", first), (parse_address(first) or ("", DEFAULT_PORT))[1]
    text = template.replace("{host}", host).replace("{port}", str(port))
    for unknown in re.findall(r"\{(?!uri\})\w+\}", text):
        raise ValueError(f"a template may hold {{uri}}, {{host}} and {{port}}, but not {unknown}")

    def completed(found: re.Match[str]) -> str:
        options = "&".join(filter(None, (server.options, found[2])))
        return str(server._replace(database=found[1] or server.database, options=options))

    return re.sub(r"\{uri\}/?([\w-]*)(?:\?([^\s\"']*))?", completed, text)


class Destination(NamedTuple):
    uri: str
    checks_logins: Callable[[], bool]  # if not, a client's login is replaced by the one in `uri`

    @classmethod
    def of(cls, server: Server) -> Self:
        return cls(server.uri, lambda: server._settings.auth or server._call("contents.has_users"))

    def rewrite(self, original: Uri, keywords: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """A client's new URI and keywords. Options about the original deployment are dropped."""
        own = Uri.parse(self.uri)
        dropped: tuple[str, ...] = _DEPLOYMENT_OPTIONS
        if own.scheme == "mongodb" and not re.search("(tls|ssl)=true", own.options):
            dropped += _TLS_OPTIONS
        if (original.login or keywords.get("username")) and self.checks_logins():
            own = own._replace(login=original.login)
        else:
            dropped += _LOGIN_OPTIONS
            if own.login and original.database and "authsource=" not in own.options.lower():
                own = own._replace(options=f"{own.options}&authSource={own.database or 'admin'}")
        kept = [
            option
            for option in re.split("[&;]", original.options)
            if not option.lower().startswith(dropped)
        ]
        named = {option.partition("=")[0].lower() for option in kept}
        kept += [o for o in own.options.split("&") if o.partition("=")[0].lower() not in named]
        given = [*kept, *(f"{name}={value}" for name, value in keywords.items())]
        if "directconnection=true" in map(str.lower, given):
            own = own._replace(hosts=own.hosts.partition(",")[0])  # pymongo then allows only one
        uri = own._replace(database=original.database, options="&".join(filter(None, kept)))
        return str(uri), {k: v for k, v in keywords.items() if not k.lower().startswith(dropped)}
