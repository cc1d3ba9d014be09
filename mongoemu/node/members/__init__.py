"""A replica set of several members. A server of one member never imports this package.

It is a simulation, not a consensus protocol: there is one store and one log, and a member is a
position in that log. `replication` moves the positions, `replica_set` elects, and `rollback` takes
back what a new primary lacks.
"""
