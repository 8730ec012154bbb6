"""Guarded runs in Node, Go and Rust, and tests of their functions over plain values."""
