"""Runs inside the project's interpreter, Python 3.9 and up, with the standard library and its pytest only.

It is copied beside each run's snapshots and imported there as `_verifygate_probe`, so its imports are relative.
"""
