"""A plan as `explain` shows it."""
