"""The commands about the server itself: its state, its sessions and its replica set."""
