"""What runs when, and what a result means, for every language. It knows no test runner and starts no process."""
