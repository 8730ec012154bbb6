"""A time limit on work that must stay on the caller's thread, as a database connection may have to."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stuck(BaseException):
    """No `except Exception` may take this for one more failure to retry."""


@contextmanager
def within(seconds: float, unblock: Callable[[], None]) -> Iterator[None]:
    """Raises `Stuck`. `unblock` is called from another thread, for waits that a signal does not end."""
    can_signal = sys.platform != "win32" and threading.current_thread() is threading.main_thread()
    done, late, caller = threading.Event(), threading.Event(), threading.get_ident()

    def interrupt(number: int, frame: object) -> None:
        if not done.is_set():
            raise Stuck

    def watch() -> None:
        while not done.wait(seconds):
            late.set()
            if sys.platform != "win32" and can_signal:
                signal.pthread_kill(caller, signal.SIGUSR2)
            unblock()

    usual = signal.signal(signal.SIGUSR2, interrupt) if sys.platform != "win32" and can_signal else None
    (watchdog := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        watchdog.join()
        if sys.platform != "win32" and can_signal:
            signal.signal(signal.SIGUSR2, usual)
    if late.is_set():
        raise Stuck
