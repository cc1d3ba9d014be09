"""Geometry on the plane and on the sphere, and the operators that query it."""
