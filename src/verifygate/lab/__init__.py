"""Snapshots, bounded children, the cache and shards. Knows nothing of what a verdict means."""
