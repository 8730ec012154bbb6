"""One module a format, all from one frozen report. Knows nothing of how evidence was got."""
