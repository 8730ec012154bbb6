"""Pure functions from evidence to items and findings. Knows nothing of processes or files."""
