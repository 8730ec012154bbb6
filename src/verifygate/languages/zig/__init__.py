"""Zig, under `zig test` or `zig build test`."""
