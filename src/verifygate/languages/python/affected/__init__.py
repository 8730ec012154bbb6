"""Which tests, and which verdicts, an edit can reach, by what an earlier run showed."""
