"""Evidence for the judgement items, read from Python source and from what the baseline run showed."""
