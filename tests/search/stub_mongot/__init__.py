"""Real mongod with a stub for mongot: the judge of what mongod itself does with a search."""
