"""Records that outrank a report: an append-only chain, and what its entries are bound to."""
