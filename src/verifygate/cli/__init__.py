"""The command line."""

import gc
import sys


def main() -> None:
    gc.set_threshold(50_000)  # modules and syntax trees are many objects, and no garbage
    try:  # the imports too: they take long enough for a Ctrl-C to arrive
        from verifygate.cli.group import run

        run()
    except KeyboardInterrupt:
        from verifygate.errors import ExitCode

        print("verifygate: interrupted", file=sys.stderr)
        sys.exit(ExitCode.INTERRUPTED)
    finally:
        gc.freeze()  # or Python would go through them all once more as it ends
