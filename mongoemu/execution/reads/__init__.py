"""Runs a query's plan, and hands its results to a cursor."""
