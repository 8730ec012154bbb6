"""Blind tests of the running product, written before a wide change."""
