"""Makes commands fail or wait: MongoDB's fail points, and the faults that a test aims."""
