"""`verifygate waive`."""

from pathlib import Path

import click

from verifygate.errors import VerifygateError


@click.command("waive")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--as", "kind", required=True, type=click.Choice(["wont-test", "needs-infra", "equivalent", "explained"]))
@click.option("--reason", required=True, help="What a reviewer will read.")
def command(ids: tuple[str, ...], kind: str, reason: str) -> None:
    """Record a reason under ledgers/ for a row, mutant or finding of the last report."""
    from verifygate.change.git import Git
    from verifygate.cli.last import find_subject, load_last
    from verifygate.cli.say import say
    from verifygate.ledger.waivers import WaiverKind, save_waiver, waiver_for

    if not reason.strip():
        raise VerifygateError("The reason is empty.", "Say why, in words that a reviewer can check.")
    root = Git.find(Path.cwd()).root
    report = load_last(root)
    waivers = [waiver_for(find_subject(report, name), WaiverKind(kind), reason.strip()) for name in ids]
    for waiver in waivers:
        say(f"Wrote {save_waiver(root, waiver).relative_to(root).as_posix()}. Commit it with the change.")
