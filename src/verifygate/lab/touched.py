"""Which paths of a large tree have been touched, as Linux reports it, so that the rest need not be looked at."""

import sys
import weakref
from pathlib import Path


class Touched:
    """For the folders that it is told to `watch`, below `home`. Raises OSError where the system will not."""

    def __init__(self, home: Path) -> None:
        if sys.platform != "linux":
            raise OSError
        from inotify_simple import INotify, flags

        self._home, self._events, self._flags = home, INotify(), flags
        self._folders: dict[int, str] = {}
        weakref.finalize(self, self._events.close)

    def watch(self, folder: str) -> None:
        flags = self._flags
        entries = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF
        wanted = entries | flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE  # a write through a map shows as it closes
        self._folders[self._events.add_watch(self._home / folder, wanted | flags.DONT_FOLLOW)] = folder

    def take(self) -> set[str]:
        """Since the last call. Raises OSError if there were too many for the system to keep."""
        events = self._events.read(timeout=0)
        if any(event.mask & self._flags.Q_OVERFLOW for event in events):
            raise OSError
        return {f"{self._folders[event.wd]}/{event.name}".rstrip("/") for event in events}
