"""A `.git` folder for snapshots, so that tests can read history and cannot change the user's."""

import os

from verifygate.change.git import Git


def repository_files(git: Git) -> dict[str, bytes]:
    """It borrows the real objects and has its own refs and index. No remote, hook or credential comes along."""
    objects, index, shallow = (git.path(name) for name in ("objects", "index", "shallow"))
    head = git.commit("HEAD")
    if not head:
        return {}
    hashing = "[extensions]\nobjectformat = sha256\n" if len(head) == 64 else ""
    branch = git.text("symbolic-ref", "-q", "HEAD")
    files = {
        "HEAD": os.fsencode(f"ref: {branch}\n" if branch else f"{head}\n"),
        "config": f"[core]\nrepositoryformatversion = {int(bool(hashing))}\n{hashing}".encode(),
        "objects/info/alternates": os.fsencode(objects) + b"\n",
        "packed-refs": git.run("for-each-ref", "--format=%(objectname) %(refname)"),
        "refs/.keep": b"",
    }
    split = any(index.parent.glob("sharedindex.*"))
    files.update({path.name: path.read_bytes() for path in (index, shallow) if path.exists() and not split})
    return {f".git/{name}": content for name, content in files.items()}
