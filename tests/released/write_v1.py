"""How the files under v1/ were written. With release ad9f9c2 installed, from tests/: `python -m released.write_v1`.

Never write them again with a later release: its formats belong in a folder of their own.
"""

import re
import shutil
from pathlib import Path

from released import projects_v1 as projects
from support import Repo

V1 = Path(__file__).with_name("v1")
# Some formats hold a path, so the work is done in a folder that says nothing about the machine.
NEUTRAL = Path("/tmp/shop")


def keep(repo, name, path):
    (V1 / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(repo.root / path, V1 / name)


def expect(run, status=0):
    assert run.exit == status, run.output
    return run


def write_check(repo):
    projects.shipping(repo)
    first = expect(repo.check("--record", "--no-cache"), 1)
    keep(repo, "check/unwaived.json", "../report.json")
    row = next(row for row in first.report["ledger"] if row["status"] == "missing")
    mutant = next(mutant for mutant in first.report["mutants"] if mutant["mutated"].strip() == "if total > 100:")
    for subject, kind, reason in (
        (row, "wont-test", "The carrier’s own tests cover the surcharge"),
        (mutant, "equivalent", 'No basket comes to "exactly" 100'),
        (first.found("golden-drift")[0], "explained", "Large orders now ship free"),
    ):
        expect(repo.run("waive", subject["id"], "--as", kind, "--reason", reason))
        keep(repo, f"waivers/{subject['id']}.toml", f"ledgers/waivers/{subject['id']}.toml")
    for index in (1, 2):
        repo.check("--no-cache", "--shard", f"{index}/2")
        keep(repo, f"shards/{index}.json", "../report.json")
    expect(repo.check("--record", "--no-cache", "--markdown", "../report.md"), 1)
    keep(repo, "check/report.json", "../report.json")
    keep(repo, "check/report.md", "../report.md")
    keep(repo, "check/evidence.jsonl", "ledgers/evidence.jsonl")
    assert (repo.root / ".verifygate/last.json").read_bytes() == (V1 / "check/report.json").read_bytes()


def write_proofs(repo):
    projects.basket(repo)
    cheaper = re.sub(r"(?s)result = 0.*return result", "return sum(prices[:1])", projects.BASKET)
    expect(repo.write({"src/shop/basket.py": cheaper}).run("pin", "--", "tests/test_total.py"))
    expect(repo.write({"src/shop/basket.py": projects.BASKET}).run("pin", "--reason", "Every price now counts"), 1)
    keep(repo, "proofs/tests.test_total.toml", "baselines/proofs/tests.test_total.toml")
    (proposal,) = repo.root.glob("ledgers/proposals/*.md")
    keep(repo, f"proposals/{proposal.name}", proposal)
    expect(repo.check("--only", "proofs,checklist"), 1)
    keep(repo, "proofs/report.json", "../report.json")


def write_net(repo):
    projects.legacy(repo)
    expect(repo.run("net", "tier", "src/shop/legacy.py::triple", 3, "--reason", "It will call the warehouse"))
    expect(repo.run("net", "tier", "src/shop/legacy.py::label", 2, "--allow", "clock", "--reason", "It will be dated"))
    expect(repo.run("net", "pin", "--yes", "--inputs", 50))
    expect(repo.run("net", "rank", "--json", "../rank.json"))
    keep(repo, "net/net-tiers.toml", "ledgers/net-tiers.toml")
    keep(repo, "net/net.json", ".verifygate/net.json")
    keep(repo, "net/pinned.py.txt", "tests/test_net_shop_legacy.py")
    keep(repo, "net/rank.json", "../rank.json")


def write_playbook(repo):
    projects.page(repo)
    expect(repo.run("playbook", "new", "page", "app"))
    area = repo.root / projects.AREA
    setup = re.sub(r"(?m)^(reset|verify) = .*$", r'\1 = "true"', (area / "area.toml").read_text())
    for scaffold in area.glob("P-*.md"):
        scaffold.unlink()
    repo.write({area / "area.toml": setup, area / "WEAKNESSES.md": projects.WEAKNESSES})
    repo.write({"../lose-town.patch": "--- a/app/page\n+++ b/app/page\n@@ -1,2 +1 @@\n Halvorsen\n-Tromsø\n"})
    for book in (projects.BOOK.replace("Send", "Post"), projects.BOOK):
        expect(projects.run_playbook(repo.write({projects.PLAYBOOK: book})))
        projects.run_playbook(repo, "--fault", "../lose-town.patch", "--hits", "W-02")
    expect(repo.run("playbook", "explain", projects.PLAYBOOK, "--reason", "The form says Send"))
    for name in ("area.toml", "WEAKNESSES.md", "P-01.md", "runs.jsonl", "LEDGER.md"):
        keep(repo, f"playbook/{name}", area / name)
    expect(
        repo.run("playbook", "plant", "../lose-town.patch", "--", "cp", ".git/verifygate-playbook/journal.json", "..")
    )
    keep(repo, "plant/journal.json", "../journal.json")


def write_spikes(repo):
    projects.guard(repo).write({"../off.patch": "--- a/guard\n+++ b/guard\n@@ -1 +1 @@\n-on\n+off\n"})
    there = Path(expect(repo.run("spike", "start", "lock")).stdout.splitlines()[-1])
    repo.write({there / name: text for name, text in projects.SPIKE.items()})
    expect(repo.run("spike", "prove", "lock", "--control", "../off.patch", "--repeat", 2, "--", "sh", "check.sh"))
    expect(repo.run("spike", "start", "queue"))
    expect(repo.run("spike", "decide", "queue", "drop", "--reason", "The lock is simpler"))
    keep(repo, "spikes/evidence.jsonl", "ledgers/evidence.jsonl")
    keep(repo, "spikes/lock.json", ".git/verifygate-spikes/lock.json")


if __name__ == "__main__":
    for write in (write_check, write_proofs, write_net, write_playbook, write_spikes):
        NEUTRAL.mkdir()
        try:
            write(Repo(NEUTRAL / "shop"))
        finally:
            shutil.rmtree(NEUTRAL)
