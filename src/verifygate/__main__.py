"""`python -m verifygate`."""

from verifygate.cli import main

if __name__ == "__main__":
    main()
