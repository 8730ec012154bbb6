import textwrap
from pathlib import Path

import pytest

from verifygate.change.hunks import hunks_between
from verifygate.languages.python.source.codebase import Codebase
from verifygate.model.change import Change, FileChange

SHOP = {
    "src/shop/__init__.py": "from shop.basket import subtotal",
    "src/shop/basket.py": """
        import time
        from urllib.request import urlopen

        LIMIT = 5

        def subtotal(prices):
            return sum(prices)

        def check_stock(count):
            return count > 0

        def _stamp():
            return time.time()

        class Basket:
            def total(self):
                return self._sum()

            def _sum(self):
                return 0
    """,
}


@pytest.fixture
def sides(tmp_path):
    """The parent, HEAD and the changed files of a change to a small shop, with no git and no run."""

    def build(base, head):
        old, new = (
            {path: textwrap.dedent(text).lstrip("\n").encode() for path, text in files.items() if text is not None}
            for files in ({**SHOP, **base}, {**SHOP, **base, **head})
        )
        for path, content in new.items():
            Path(tmp_path, path).parent.mkdir(parents=True, exist_ok=True)
            Path(tmp_path, path).write_bytes(content)
        files = tuple(
            FileChange(p, p, old.get(p), new.get(p), hunks)
            for p, hunks in zip(head, hunks_between([(old.get(p, b""), new.get(p, b"")) for p in head]), strict=True)
        )
        return *Codebase.both_sides(Change(tmp_path, "base", "", "", "", (), files, tuple(new)), tmp_path), files

    return build
