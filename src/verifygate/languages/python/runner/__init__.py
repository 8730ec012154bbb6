"""pytest in a snapshot, behind the engine's `Runner`."""
