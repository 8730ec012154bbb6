"""Risky ideas, tried where they can fail."""
