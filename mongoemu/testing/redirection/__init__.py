"""Redirects an application's hard-coded addresses to a test's server."""
