"""Starting a server: the command line, the official image's conventions, and seeding."""
