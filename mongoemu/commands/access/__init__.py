"""Users, roles and logging in, and what each command needs under `--auth`."""
