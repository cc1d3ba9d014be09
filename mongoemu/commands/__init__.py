"""The command table, with one module for each family of commands."""
