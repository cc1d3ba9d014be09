"""The built-in runner of init scripts. It has a few of mongosh's calls, and refuses all others."""
