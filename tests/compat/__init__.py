"""Cases whose answers were recorded from real mongod, and the means to record and replay them."""
