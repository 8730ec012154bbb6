"""verifygate shows that a change is tested."""

__version__ = "0.1.0"
