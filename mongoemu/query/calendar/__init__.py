"""Date logic that operators share: the calendar, time zones, units, parsing and formatting."""
