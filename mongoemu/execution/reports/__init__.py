"""Reports on the server and its catalog, for the stages and commands that show them."""
