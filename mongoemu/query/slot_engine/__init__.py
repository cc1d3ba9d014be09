"""Where mongod's slot-based engine answers differently from its classic one.

mongod runs a leading `$group` or `$lookup` in that engine, which has error codes of its own and
evaluates operands in another order. mongoemu has one engine, written after the classic one.

`push_down.push_down` is the only way in: a pipeline that it is not called on is wholly classic.
It sets `slot_based` on stages and accumulators, and wraps their expressions (`expressions`) with
that engine's `checks` and `errors`.
"""
