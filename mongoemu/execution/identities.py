"""Reads a list of users into the form in which sessions and cursors name their owner."""

from typing import Any

from mongoemu.query.fields import STRING, Fields, array_of

_USER = Fields({"user": STRING, "db": STRING}, required=["db", "user"])


def identities(users: Any, path: str) -> list[bytes]:
    named = array_of(_USER, numbered=False)(users, path)
    return [f"{user['user']}@{user['db']}".encode(errors="surrogateescape") for user in named]
