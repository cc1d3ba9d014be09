"""Server-side JavaScript, in a QuickJS sandbox that can reach nothing of the host."""
