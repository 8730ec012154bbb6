"""The one model of a Python file, and which of its code a change really touches."""
