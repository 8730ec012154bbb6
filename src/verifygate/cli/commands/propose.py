"""`verifygate propose`"""

import click


@click.command()
def command() -> None:
    """File the refactor proposals that the last check drafted, under ledgers/proposals/."""
    from pathlib import Path

    from verifygate.change.git import Git
    from verifygate.errors import VerifygateError
    from verifygate.files import read_text
    from verifygate.ledger import proposals

    root = Git.find(Path.cwd()).root
    drafts = sorted((root / proposals.DRAFTS).glob("*.md"))
    if not drafts:
        raise VerifygateError("The last check drafted no proposal.", "Run `verifygate check` first.")
    for draft in drafts:
        click.echo(proposals.file_new(root, draft.name, read_text(draft)))
        draft.unlink()
