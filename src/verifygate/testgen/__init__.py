"""Writing tests: `suggest` for a change, `net` for a project that has none, and the input `search` of both."""
