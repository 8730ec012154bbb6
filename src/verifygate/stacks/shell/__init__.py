"""Shell scripts, under bats."""
