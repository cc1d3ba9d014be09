"""The search stages: mongod's checks of them, and running them on an index."""
