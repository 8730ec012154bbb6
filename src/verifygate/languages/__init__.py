"""One adapter a language. `base.Language` is the interface."""
