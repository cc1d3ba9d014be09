"""Chooses how to find the records that a query wants, and finds them."""

from mongoemu.query.planner.plans import Plan, plan_query
from mongoemu.query.planner.queries import Query

__all__ = ["Plan", "Query", "plan_query"]
