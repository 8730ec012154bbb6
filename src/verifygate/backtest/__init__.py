"""What the gate would have said of a project's past changes."""
