"""`verifygate merge`."""

from pathlib import Path
from typing import Any

import click

from verifygate.cli.deliver import deliver, report_options, take_targets
from verifygate.errors import ExitCode, VerifygateError


@click.command("merge")
@click.argument("shards", metavar="SHARD.json...", nargs=-1, required=True, type=click.Path(path_type=Path))
@report_options
def command(shards: tuple[Path, ...], **arguments: Any) -> int:
    """Give one verdict from the JSON reports of `check --shard`. Exit 3 if a shard is absent."""
    from dataclasses import replace

    from verifygate.files import read_text
    from verifygate.gate.merge import merge_shards
    from verifygate.reports.json_report import MAX_REPORT_BYTES, parse_json

    present = {str(path): parse_json(read_text(path, MAX_REPORT_BYTES), str(path)) for path in shards if path.exists()}
    if not present:
        raise VerifygateError(
            "None of the shards' reports exists.", "Run the shards first.", exit_code=ExitCode.INCONCLUSIVE
        )
    report = merge_shards(present, tuple(str(path) for path in shards if not path.exists()))
    return deliver(replace(report, command=next(iter(present.values())).command), take_targets(arguments))
