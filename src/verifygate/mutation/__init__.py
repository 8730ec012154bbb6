"""Operators, mutants, and which tests to try first. Knows nothing about git or reports."""
