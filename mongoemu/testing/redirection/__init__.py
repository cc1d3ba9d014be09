"""Leads an application to a test's server, whatever address it has in its code."""
