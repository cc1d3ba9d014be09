"""Reading, writing and running pipelines on a server's collections."""
