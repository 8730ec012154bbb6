"""Tests that kill the survivors of a change."""
