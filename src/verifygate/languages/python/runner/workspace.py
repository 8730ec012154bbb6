"""A snapshot with a Python of its own, in which the snapshot's code wins under every kind of install.

That Python is a thin virtual environment over the project's. Its `.pth` file adds the project's packages and
starts `probe/boot.py`, so the rules hold in subprocesses too, even under `-I` or with a cleared environment.
"""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from verifygate.lab.session import Lab
from verifygate.languages.python.runner.installs import compiled_copies, find_installs
from verifygate.languages.python.runner.interpreter import PROBE, PROBE_PACKAGE, Interpreter
from verifygate.languages.python.runner.project import PytestProject

_UNWANTED = ("PYTHONHOME", "PYTHONSAFEPATH", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX", "PYTHONINSPECT", "FORCE_COLOR")
_PYTHON_SHEBANG = re.compile(rb"#![^\n]*python[^\n]*\n|#!/bin/sh\n'''exec'[^\n]*python[^\n]*\n' '''\n")
_copying = threading.Lock()

_SITECUSTOMIZE = """\
import sys
if sys.version_info >= (3, 9):
    {start}
    here, ours = sys.path[:], sys.modules.pop("sitecustomize")
    sys.path[:] = [entry for entry in here if entry != {folder!r}]
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = ours
"""


class Workspace:
    """Run `python` with `env` in `snapshot.root`.

    `sources` are the files that must come from the snapshot (by default, all). `changed` are files that may be
    missing from it, and must then not be found elsewhere.
    """

    def __init__(
        self,
        lab: Lab,
        interpreter: Interpreter,
        overlay: Mapping[str, bytes | None] | None = None,
        sources: Iterable[str] | None = None,
        changed: Sequence[str] = (),
    ) -> None:
        compiled = dict.fromkeys(compiled_copies(lab.tree, [*changed, *(overlay or ())]))
        self.snapshot = lab.snapshot({**compiled, **(overlay or {})})
        home, root, tree = self.snapshot.home, self.snapshot.root, lab.tree
        wanted = [path for path in tree.paths if path.endswith("__init__.py")] if sources is None else sources
        checkout = tree.lender or tree.root
        installs = find_installs(checkout, root, tree.paths, wanted, interpreter)
        places = (interpreter.prefix, interpreter.base_prefix, *interpreter.sites, str(lab.folder))
        layout = {
            "root": str(root),
            "roots": [str(root / folder) for folder in installs.roots],
            "run": str(lab.folder),
            "tmp": str(self.snapshot.tmp),
            "bytecode": str(lab.folder / "bytecode"),
            "environment": [place for place in places if not checkout.is_relative_to(place)],
            "installed": [(outside, str(root / inside)) for outside, inside in installs.copies],
            "checkouts": list(installs.checkouts),
            "changed": [*changed, *(overlay or ())],
        }
        (home / "layout").write_text(ascii(layout))
        start = _start_line(_shared_probe(lab), home)
        self.python = _thin_environment(home / "venv", interpreter, start)
        (home / "site").mkdir()
        (home / "site" / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(start=start, folder=str(home / "site")))
        self.env = self._environment(lab)

    def env_for(self, project: PytestProject) -> dict[str, str]:
        """With the variables of the project's test command."""
        own = dict(project.way.env)
        entries = filter(None, own.pop("PYTHONPATH", "").split(os.pathsep))
        paths = [os.path.normpath(self.snapshot.root / project.folder / entry) for entry in entries]
        one_process = {"DJANGO_TEST_PROCESSES": "1"} if project.way.command else {}
        return {**self.env, **own, **one_process, "PYTHONPATH": os.pathsep.join([self.env["PYTHONPATH"], *paths])}

    def _environment(self, lab: Lab) -> dict[str, str]:
        env = {name: value for name, value in lab.environment_in(self.snapshot).items() if name not in _UNWANTED}
        home = self.snapshot.home
        paths = [os.path.abspath(entry) for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        return {
            "PYTHONHASHSEED": "0",
            **env,
            "PYTHONPATH": os.pathsep.join([str(home / "site"), *paths]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "VIRTUAL_ENV": str(home / "venv"),
            "PATH": os.pathsep.join([os.path.dirname(self.python), env.get("PATH", os.defpath)]),
            "VERIFYGATE_WORKER": home.name,
            "TOX_PARALLEL_ENV": f"vg{home.name}",  # pytest-django then names its test database after the worker
        }


def _shared_probe(lab: Lab) -> Path:
    folder = lab.folder / "probe"
    with _copying:
        if not folder.exists():
            shutil.copytree(PROBE, folder / PROBE_PACKAGE)  # with its bytecode, which serves a Python of our version
            (lab.folder / "bytecode").mkdir()
    return folder


def _start_line(probe: Path, home: Path) -> str:
    return (
        f"import sys; sys.path.insert(0, {str(probe)!a}); import {PROBE_PACKAGE}.boot; "
        f"del sys.path[0]; {PROBE_PACKAGE}.boot.start({str(home)!a})"
    )


def _thin_environment(folder: Path, interpreter: Interpreter, start: str) -> str:
    python = folder / "bin" / "python"
    python.parent.mkdir(parents=True)
    for name in ("python", "python3", "python{}.{}".format(*interpreter.version)):
        python.with_name(name).symlink_to(interpreter.base)
    settings = f"home = {os.path.dirname(interpreter.base)}\ninclude-system-site-packages = false\n"
    (folder / "pyvenv.cfg").write_text(settings)
    _lend_programs(python, interpreter)
    site = folder / interpreter.site_layout
    site.mkdir(parents=True, exist_ok=True)
    # Python reads an environment's .pth files twice; the project's own should run once.
    add = f"import sys, site; {PROBE_PACKAGE!r} in sys.modules or [*map(site.addsitedir, {list(interpreter.sites)!a})]"
    (site / "verifygate.pth").write_text(f"{add}\n{start}\n")
    return str(python)


def _lend_programs(python: Path, interpreter: Interpreter) -> None:
    """The project's console scripts, pointed at our Python; its other programs and data as they are."""
    for name in ("share", "etc", "include"):
        if (shared := Path(interpreter.prefix, name)).is_dir():
            (python.parent.parent / name).symlink_to(shared)
    if interpreter.scripts in ("/usr/bin", "/bin") or not os.path.isdir(interpreter.scripts):
        return
    for program in Path(interpreter.scripts).iterdir():
        ours = python.with_name(program.name)
        if ours.is_symlink() or not program.is_file():
            continue
        with contextlib.suppress(PermissionError), program.open("rb") as file:
            if shebang := _PYTHON_SHEBANG.match(start := file.read(1024)):
                ours.write_bytes(b"#!" + os.fsencode(python) + b"\n" + start[shebang.end() :] + file.read())
                ours.chmod(0o755)
            else:
                ours.symlink_to(program)
