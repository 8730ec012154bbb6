"""The frozen values that every other package speaks in. Nothing here touches a file or a process."""
