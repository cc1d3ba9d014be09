"""Opens the server's sockets, and accepts clients on them."""
