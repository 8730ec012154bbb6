"""What every tree-sitter stack does with its runner: baseline, reach, mutants, replays and order."""
