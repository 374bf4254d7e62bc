"""Splits by person, metrics with intervals, and statistical tests."""
