"""Where mongod's slot-based engine answers differently from its classic one.

mongod runs a leading `$group` or `$lookup` in that engine, which has error codes of its own,
evaluates operands in another order and breaks ties differently. mongoemu's one engine is written
after the classic one.

`push_down` is the only way in, and does nothing unless the version's profile has `slot_engine`.
It turns those stages into subclasses (`groups`, `lookups`), and wraps their `expressions` with that
engine's `checks` and `errors`.
"""

from mongoemu.query.slot_engine.choice import may_choose_engine, push_down

__all__ = ["may_choose_engine", "push_down"]
