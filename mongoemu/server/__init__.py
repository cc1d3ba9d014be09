"""Listeners, connections and background tasks, on trio."""
