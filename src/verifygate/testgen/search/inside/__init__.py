"""Runs in the project's interpreter (3.9 and up), copied there as `_verifygate_witness`. Imports are relative."""
