"""A changed migration, and the place in it that shows that it was run."""

from dataclasses import dataclass

from verifygate.languages.python.source.digests import code_digest
from verifygate.languages.python.source.file import Source
from verifygate.languages.python.source.statements import Statement

# Alembic calls a function. Django loads the class, which it does only where it is to migrate.
_ENTRIES = {"upgrade": "enter", "Migration": "before"}


@dataclass(frozen=True)
class Migration:
    """`position` is in the words of `probe.instrument`."""

    source: Source
    entry: Statement
    position: str


def changed_migration(old: Source | None, new: Source | None) -> Migration | None:
    if new is None or (old and code_digest(old.statements) == code_digest(new.statements)):
        return None
    names = ((one, getattr(one.node, "name", "")) for one in new.statements)
    return next((Migration(new, one, _ENTRIES[name]) for one, name in names if name in _ENTRIES), None)
