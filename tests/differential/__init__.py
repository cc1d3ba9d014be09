"""Random queries, updates and pipelines, answered by mongod and by mongoemu, and compared."""
