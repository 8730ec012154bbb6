"""Python's mutation operators, and the mutants that they make of changed code."""
