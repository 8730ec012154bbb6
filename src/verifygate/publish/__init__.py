"""Speaking with a CI service: what it asks to be judged, and what it is told."""
