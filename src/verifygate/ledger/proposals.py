"""Refactor proposals: what is to be done about code that grows too fast or serves one client at a time."""

import re
from collections.abc import Sequence
from pathlib import Path

from verifygate.files import read_text, state_folder, write_atomic
from verifygate.model.ids import digest
from verifygate.model.proof import Proof, Proposal

FOLDER = "ledgers/proposals"
DRAFTS = ".verifygate/proposals"
_PROMPTS = {
    "Target design": "The structure in which this cost cannot arise.",
    "Patch alternative": "The smallest edit that would contain it, and what that leaves unsolved.",
    "Recommendation": "Which of the two, and why.",
}
SECTIONS = ("Root cause", *_PROMPTS)
_PLACEHOLDER = re.compile(r"<!--.*?-->|\b(todo|tbd|fixme|n/a)\b|\W", re.IGNORECASE | re.DOTALL)


def needs_proposal(proof: Proof) -> bool:
    """Being above a baseline is no fault of design, and nor is a client that raised."""
    serial = proof.kind == "parallel" and proof.measurements.get("inside", 0) < proof.measurements.get("at_least", 0)
    return proof.status == "fail" and (serial or "cause" in proof.measurements)


def name_for(proof: Proof) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", proof.test.rpartition("::")[2].lower().removeprefix("test_"))[:60].strip("-")
    return f"{words}-{digest(proof.test, proof.kind, proof.ordinal)[:6]}.md"


def draft(proof: Proof) -> str:
    measured = "\n".join(f"    {line}" for line in f"{proof.test}\n{proof.message}".splitlines())
    sections = "".join(f"\n## {title}\n\n<!-- {prompt} -->\n" for title, prompt in _PROMPTS.items())
    cause = f"Measured by the {proof.kind} proof of this test:\n\n{measured}"
    return f"# Refactor proposal\n\n## Root cause\n\n{cause}\n{sections}"


def lacking(text: str) -> tuple[str, ...]:
    titles = "|".join(SECTIONS)
    parts = re.split(rf"(?im)^ {{0,3}}#+[ \t]*({titles})[ \t:#]*$", text)
    filled = {title.lower() for title, body in zip(parts[1::2], parts[2::2], strict=True) if _PLACEHOLDER.sub("", body)}
    return tuple(title for title in SECTIONS if title.lower() not in filled)


def survey(root: Path, proofs: Sequence[Proof], changed: Sequence[str]) -> tuple[Proposal, ...]:
    """Those that this run calls for or that the change touches. The missing are drafted in `.verifygate/`."""
    wanted = {f"{FOLDER}/{name_for(proof)}": proof for proof in proofs if needs_proposal(proof)}
    touched = [path for path in changed if path.startswith(f"{FOLDER}/") and path.lower().endswith(".md")]
    for stale in (root / DRAFTS).glob("*.md") if proofs else ():
        stale.unlink(missing_ok=True)
    found = []
    for path in sorted({*wanted, *touched}):
        proof = wanted.get(path)
        if (root / path).is_file() and not path.lower().endswith("/readme.md"):
            found.append(Proposal(path, proof.test if proof else "", lacking(read_text(root / path))))
        elif proof:
            state_folder(root)
            write_atomic(root / DRAFTS / name_for(proof), draft(proof))
            found.append(Proposal(path, proof.test, tuple(_PROMPTS), f"{DRAFTS}/{name_for(proof)}"))
    return tuple(found)


def file_new(root: Path, name: str, text: str) -> str:
    """Write a proposal unless it is there already, and say what happened."""
    if (root / FOLDER / name).exists():
        return f"Kept {FOLDER}/{name}."
    write_atomic(root / FOLDER / name, text)
    return f"Wrote {FOLDER}/{name}. Fill in: {', '.join(_PROMPTS)}."
