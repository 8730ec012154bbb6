"""The command line."""

import sys


def main() -> None:
    try:  # the imports too: they take long enough for a Ctrl-C to arrive
        from verifygate.cli.group import run

        run()
    except KeyboardInterrupt:
        from verifygate.errors import ExitCode

        print("verifygate: interrupted", file=sys.stderr)
        sys.exit(ExitCode.INTERRUPTED)
