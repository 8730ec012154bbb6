"""Git, hunks, and which code really changed. Knows nothing about tests."""
