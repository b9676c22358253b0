"""Whole jobs, each a plain function that a command calls."""
