"""Find inputs, run the real code under an I/O guard, write a plain pytest test, and prove it."""
