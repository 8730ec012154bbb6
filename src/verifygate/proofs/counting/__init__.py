"""Deterministic counts of work.

The functions that an operation runs are compiled again with a meter on each line (`rewrite`), which
charges built-in operations by the size of their operands (`tariff`). `meter` swaps them in for a run.
"""
