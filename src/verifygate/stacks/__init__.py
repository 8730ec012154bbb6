"""One adapter a language. `base.Stack` is the interface."""
