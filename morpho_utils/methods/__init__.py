"""Estimators. They take arrays and tables, and know no files or charts."""
