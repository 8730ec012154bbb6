"""One replacement of text, as an operator proposes it."""

import ast
import os
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Replacement:
    """`start` and `end` are offsets in the file's text. `node` is what the operator was applied to.

    Where it takes an `argument` from a call, that is `dropped`, or else replaced by None.
    """

    operator: str
    node: ast.AST
    start: int
    end: int
    text: str
    argument: ast.AST | None = None
    dropped: bool = False

    def narrowed(self, source: str) -> "Replacement":
        """Without the text that it leaves as it was."""
        old = source[self.start : self.end]
        head = len(os.path.commonprefix([old, self.text]))
        tail = len(os.path.commonprefix([old[head:][::-1], self.text[head:][::-1]]))
        return replace(self, start=self.start + head, end=self.end - tail, text=self.text[head : len(self.text) - tail])
