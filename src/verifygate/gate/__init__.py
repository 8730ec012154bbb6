"""The way through: from a change, by each stack, to a report."""
