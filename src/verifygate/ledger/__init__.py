"""Rows, waivers and claims. Knows nothing about processes."""
