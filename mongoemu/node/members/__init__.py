"""A replica set of several members. A server of one member never imports this package.

It is a simulation, not a consensus protocol: there is one store and one log, and a member is a
position in that log. `replication` moves the positions, `replica_set` elects, `views` gives reads
their older data, and `rollback` undoes the writes that a new primary lacks.
"""
