"""Analyzers, which turn text into the terms that are indexed and searched for."""
