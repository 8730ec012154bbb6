"""Reading source with tree-sitter: rows, mutants, probes and tests, driven by one table a language."""
