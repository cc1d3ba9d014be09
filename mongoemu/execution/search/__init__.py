"""The search stages: what mongod checks, and how a request reaches its index."""
