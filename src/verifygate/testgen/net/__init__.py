"""A safety net for code that has no meaningful tests: rank it, pin it, prove the pins."""
