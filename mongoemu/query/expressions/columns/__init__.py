"""Evaluating an expression for a whole batch of documents at once."""
