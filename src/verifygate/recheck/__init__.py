"""`verifygate recheck`: after an edit to tests, run again only what blocked."""
