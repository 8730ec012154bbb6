"""Scripts that run as children of the lab."""
