"""A shop, for the demo."""
