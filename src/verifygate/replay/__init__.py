"""Red-green and order: the decisions, apart from any test runner. Knows nothing about reports."""
