"""The `replSet` commands. With several members, `commands/members` takes over some of them."""
