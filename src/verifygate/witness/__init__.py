"""Evidence that comes from watching the real code run."""
