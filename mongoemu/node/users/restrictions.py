"""`authenticationRestrictions`: from which addresses, and to which, a user may log in."""

from ipaddress import IPv4Interface, IPv6Interface, ip_address, ip_interface
from typing import Any

from mongoemu.query.fields import ARRAY, OBJECT, STRING, Fields, array_of
from mongoemu_storage.values import codes
from mongoemu_storage.values.errors import MongoError, bad_value
from mongoemu_storage.values.types import Document

RESTRICTIONS = "authenticationRestrictions"
_ENDS = ("clientSource", "serverAddress")
_RESTRICTION = Fields(dict.fromkeys(_ENDS, array_of(STRING)))


def checked_restrictions(value: Any, path: str) -> list[Document]:
    """Validate `authenticationRestrictions`, and return them in their stored form."""
    stored = []
    for index, item in enumerate(ARRAY(value, path)):
        given = _RESTRICTION(OBJECT(item, f"{path}.{index}"), path)
        if not given:
            message = "At least one of 'clientSource' or 'serverAddress' must be set"
            raise MongoError(codes.CollectionIsEmpty, message)
        stored.append({end: given[end] for end in _ENDS if end in given})
    with_prefix_lengths(stored)  # raises on an invalid address
    return stored


def with_prefix_lengths(restrictions: list[Document]) -> list[Document]:
    """As `usersInfo` shows inherited ones: `::1` becomes `::1/128`."""
    return [
        {end: [str(_cidr(text)) for text in texts] for end, texts in restriction.items()}
        for restriction in restrictions
    ]


def restrictions_of(document: Document) -> list[Document]:
    """A user's or role's restrictions. If a client has stored malformed ones, they admit nobody."""
    try:
        return checked_restrictions(document.get(RESTRICTIONS, []), RESTRICTIONS)
    except MongoError:
        return [{"clientSource": []}]


def admits(restrictions: list[Document], client_host: str, server_host: str) -> bool:
    """Whether the connection meets at least one of the restrictions."""
    hosts = dict(zip(_ENDS, map(ip_address, (client_host, server_host))))
    return any(
        all(any(hosts[end] in _cidr(text).network for text in texts) for end, texts in each.items())
        for each in restrictions
    )


def _cidr(text: str) -> IPv4Interface | IPv6Interface:
    address, slash, length = text.partition("/")
    problem = "Invalid IP address"
    try:
        ip_address(address)
        problem = "Non-numeric length"
        suffix = f"/{int(length)}" if slash else ""
        problem = "Invalid length"
        return ip_interface(address + suffix)
    except ValueError:
        raise bad_value(f"{problem} in CIDR string") from None
