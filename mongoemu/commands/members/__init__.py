"""Commands in a replica set of several members. A server of one member never imports this."""
