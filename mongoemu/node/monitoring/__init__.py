"""What the server records about the commands that it runs."""
