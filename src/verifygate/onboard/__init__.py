"""Getting a project started: its settings, its pipeline, and what a run would use."""
