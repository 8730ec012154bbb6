"""`verifygate waive`."""

from pathlib import Path

import click

from verifygate.errors import VerifygateError
from verifygate.model.items import WAIVER_KINDS


@click.command("waive")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--path", "paths", multiple=True, metavar="P", help="With --rule: all that is open in this file or folder."
)
@click.option("--rule", metavar="R", help="A finding's rule, missing-test or surviving-mutant.")
@click.option("--as", "kind", required=True, type=click.Choice(WAIVER_KINDS))
@click.option("--reason", required=True, help="What a reviewer will read.")
def command(ids: tuple[str, ...], paths: tuple[str, ...], rule: str | None, kind: str, reason: str) -> None:
    """Record a reason under ledgers/ for a gap, row, mutant or finding of the last report."""
    from verifygate.change.git import Git
    from verifygate.cli.last import find_members, load_last, open_under
    from verifygate.cli.say import say
    from verifygate.gate.approval import needs_approval
    from verifygate.ledger.waivers import FOLDER, SAY_WHY, WaiverKind, is_a_reason, save_waiver, waivers_for
    from verifygate.settings import read_settings

    if bool(paths) != bool(rule) or not (ids or paths):
        raise click.UsageError("Name what to waive: ids, or both --path and --rule.")
    if not is_a_reason(reason):
        raise VerifygateError(f'"{reason}" is no reason.' if reason.strip() else "The reason is empty.", SAY_WHY)
    root = Git.find(Path.cwd()).root
    report, settings = load_last(root), read_settings(root)
    groups = [*(find_members(report, name) for name in ids), *(open_under(report, root, p, rule or "") for p in paths)]
    waivers = {w.id: w for group in groups for w in waivers_for(group, WaiverKind(kind), reason.strip())}.values()
    files = [save_waiver(root, waiver).relative_to(root).as_posix() for waiver in waivers]
    say(
        f"Wrote {files[0]}. Commit it with the change."
        if len(files) == 1
        else f"Wrote {len(files)} files in {FOLDER}. Commit them with the change."
    )
    loosenings = {finding.id for finding in report.findings if finding.rule == "gate-loosened"}
    for why in dict.fromkeys(filter(None, (needs_approval(waiver, settings, loosenings) for waiver in waivers))):
        say(f"That counts only once an approver has signed its commit, or the base holds it: {why}.")
