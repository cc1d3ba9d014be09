"""The arguments that are a command's own."""

from mongoemu.node.arguments import own_arguments

__all__ = ["own_arguments"]
