"""Dates apart from any operator: the calendar, time zones, units, and dates as text."""
