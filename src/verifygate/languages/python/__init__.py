"""The Python stack: pytest projects, run through the probe in their own interpreter."""
