"""Rust, under `cargo test`."""
