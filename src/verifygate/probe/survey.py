"""Prints what the gate must know about an interpreter. It runs as a script, on versions that are too old as well."""

import os
import site
import sys
import sysconfig


def main() -> None:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    sites = [*user, *site.getsitepackages()]
    if any(os.path.exists(os.path.join(folder, "verifygate.pth")) for folder in sites):
        # A test that the gate runs has started another gate, which must not inherit the first one's import rules.
        sites = [folder for folder in sys.path if folder.endswith("-packages") and folder not in sites]
    facts = {
        "executable": sys.executable,
        "base": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
        "version": list(sys.version_info[:3]),
        "build": sys.version,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "scripts": sysconfig.get_path("scripts"),
        "site_layout": os.path.relpath(site.getsitepackages(["/venv"])[-1 if os.name == "nt" else 0], "/venv"),
        "sites": [folder for folder in sys.path if folder in sites],
        "path": sys.path[1:],
        "can_fork": hasattr(os, "fork"),
    }
    print("\n" + ascii(facts))


if __name__ == "__main__":
    main()
