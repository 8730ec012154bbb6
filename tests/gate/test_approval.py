import subprocess
import sys

import pytest
from samples import START, fee_change
from support import require

from verifygate.change.git import Git
from verifygate.errors import VerifygateError
from verifygate.gate.approval import allowed_signers, sift_waivers
from verifygate.gate.check import run_check
from verifygate.ledger.waivers import Waiver, WaiverKind, load_waivers, save_waiver
from verifygate.model.options import Options
from verifygate.settings import Settings


def test_should_count_a_waiver_only_when_an_approver_signed_its_text(repo):
    keys = {name: repo.root.parent / name for name in ("approver", "other")}
    for key in keys.values():
        subprocess.run([require("ssh-keygen"), "-qt", "ed25519", "-N", "", "-C", "dev", "-f", key], check=True)

    def waive(name, reason="It cannot be reached.", signer=None, commit=True):
        save_waiver(repo.root, Waiver(name, WaiverKind.WONT_TEST, reason, "d"))
        signing = [f"--gpg-sign={keys[signer]}"] if signer else []
        if commit:
            repo.git("add", "-A")
            repo.git("-c", "gpg.format=ssh", "commit", *signing, "-qm", "Waive\n\nApproved-by: dev")

    waive("r-merged")
    base = repo.git("rev-parse", "HEAD")
    waive("r-signed", signer="approver")
    waive("r-stranger", signer="other")
    waive("r-typed")
    waive("r-edited", signer="approver")
    waive("r-edited", "Nothing calls it.")
    waive("r-loose", commit=False)
    listed = [keys["approver"].with_suffix(".pub").read_text()]
    kept, warnings = sift_waivers(Git(repo.root), base, load_waivers(repo.root), Settings(approvers=tuple(listed)))
    assert [waiver.id for waiver in kept] == ["r-merged", "r-signed"]
    assert [warning.subject for warning in warnings] == ["r-edited", "r-loose", "r-stranger", "r-typed"]


def test_should_refuse_the_setting_when_an_approver_is_only_a_name():
    with pytest.raises(VerifygateError, match="a name alone proves nothing"):
        allowed_signers(["dev@example.com"])


def test_should_refuse_an_unsigned_waiver_when_the_gate_is_called_from_python(repo, monkeypatch):
    key = repo.root.parent / "key"
    subprocess.run([require("ssh-keygen"), "-qt", "ed25519", "-N", "", "-C", "dev", "-f", key], check=True)
    settings = f'approvers = ["{key.with_suffix(".pub").read_text().strip()}"]\n'
    repo.change({**START, "verifygate.toml": settings}, fee_change(5, 500))
    survivors = [mutant["id"] for mutant in repo.check().report["mutants"] if mutant["status"] == "survived"]
    repo.run("waive", *survivors, "--as", "wont-test", "--reason", "Approved by dev.")
    monkeypatch.chdir(repo.commit().root)
    report = run_check(Options(base="base", python=sys.executable))
    assert report.exit_code == 1
    assert {finding.subject for finding in report.findings if finding.rule == "waiver-unsigned"} == set(survivors)


@pytest.mark.parametrize(
    ("settings", "kind", "reason", "refusal"),
    [
        (Settings(), "wont-test", "Priced by the carrier", None),
        (Settings(), "wont-test", "x", "waiver-without-reason"),
        (Settings(self_waive=("equivalent",)), "equivalent", "Both give zero", None),
        (Settings(self_waive=("equivalent",)), "wont-test", "Priced by the carrier", "waiver-unsigned"),
        (Settings(), "explained", "The gate is too strict", "waiver-unsigned"),
    ],
)
def test_should_count_a_changes_own_waiver_only_when_the_policy_allows_it(repo, settings, kind, reason, refusal):
    save_waiver(repo.root, Waiver("r-held", WaiverKind.WONT_TEST, "x", "d"))
    base = repo.commit().git("rev-parse", "HEAD")
    own = "f-loosens" if kind == "explained" else "m-own"
    save_waiver(repo.root, Waiver(own, WaiverKind(kind), reason, "d"))

    kept, refused = sift_waivers(Git(repo.root), base, load_waivers(repo.root), settings, {"f-loosens"})

    assert {waiver.id for waiver in kept} == ({"r-held"} if refusal else {"r-held", own})
    assert [finding.rule for finding in refused] == [refusal] * bool(refusal)


def test_should_let_no_waiver_excuse_the_refusal_of_another(repo):
    base = repo.commit().git("rev-parse", "HEAD")
    save_waiver(repo.root, Waiver("m-own", WaiverKind.WONT_TEST, "x", "d"))
    (refusal,) = sift_waivers(Git(repo.root), base, load_waivers(repo.root), Settings())[1]
    save_waiver(repo.root, Waiver(refusal.id, WaiverKind.EXPLAINED, "Short is sweet", ""))

    assert sift_waivers(Git(repo.root), base, load_waivers(repo.root), Settings()) == ((), (refusal,))
