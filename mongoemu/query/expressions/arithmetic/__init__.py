"""Arithmetic, bitwise and trigonometry operators."""
