"""One module a command, each with a click command named `command`.

`--help` imports them all, so anything beyond click is imported inside the command's function.
"""
