"""Claims: the rows of a spec's tables, each of which needs a passing test."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from verifygate.errors import VerifygateError
from verifygate.model.evidence import Row, RowKind, RowStatus
from verifygate.model.ids import IdMaker, digest

PULL_REQUEST = "(pull request)"
MAX_CLAIMS = 5000
_HEADINGS = re.compile(
    r"test specifications?|error contracts?|failure modes?|partial completion|implementation constraints?"
)
_DIM = re.compile(r"(?<![\w.])(\d+(?:\.\d+)+)(?!\.?\w)")
_NAMED_DIM = re.compile(r"\bdim(?:ension)?\.?\s*(\d+(?:\.\d+)+)", re.IGNORECASE)
_TEST = re.compile(
    r"(?:[\w./-]+::)*\b(?:test_\w+|test[A-Z]\w*|Test[A-Z]\w*(?:\.test\w+)?)(?:::\w+)*(?:\[[^\]]*\])?(?![\w/]|\.py)"
)
_NEEDS_INFRA = re.compile(r"\bneeds[- _]infra\b", re.IGNORECASE)
_TRANSPORT = re.compile(
    r"\b(transport|stream(s|ed|ing)?|real[- ]?time|web ?sockets?|server-sent|sse|grpc|long[- ]poll\w*|over the wire)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Claim:
    path: str
    line: int
    section: str
    text: str
    dim: str = ""
    names: tuple[str, ...] = ()
    needs_infra: bool = False
    is_a_lesson: bool = False

    @property
    def is_about_transport(self) -> bool:
        return not self.is_a_lesson and bool(_TRANSPORT.search(self.text))


def read_claims(text: str, path: str) -> list[Claim]:
    """In a pull request's text, any table with a column named Claim counts too."""
    if "|" not in text:
        return []
    claims = []
    for headings, header, line, cells in _table_rows(text):
        section = next((title for title in reversed(headings) if _HEADINGS.search(_plain(title))), "")
        section = section or next((title for title in header[:1] if _HEADINGS.search(_plain(title))), "")
        columns = [_plain(title) for title in header]
        if path == PULL_REQUEST and any(
            re.search(r"\bclaims?\b", title) for title in (*columns, *map(_plain, headings[-1:]))
        ):
            section = section or "Claims"
        pasted = any(title.startswith("verifygate: ") for title in headings) and "already done" in columns
        if section and not pasted and any(cell.strip(" -–—.…") for cell in cells):
            claims.append(_claim(path, line, section, list(zip(columns, cells, strict=False))))
        if len(claims) > MAX_CLAIMS:
            raise VerifygateError(f"{path} holds more than {MAX_CLAIMS} claims.", "Split it into smaller specs.")
    return claims


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|#", text.lower()))


def _table_rows(text: str) -> Iterator[tuple[list[str], list[str], int, list[str]]]:
    """Each body row, with the headings above it and its table's header."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(text)
    headings: dict[int, str] = {}
    header: list[str] = []
    cells: list[str] = []
    line = 0
    for before, token in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
        level = int(before.tag[1]) if before.type == "heading_open" else 0
        # A line in bold, or one that ends in a colon, heads what follows as a heading would.
        if before.type == "paragraph_open" and re.fullmatch(r"(\*\*|__).{1,80}\1:?|.{1,40}:", token.content):
            level = 7
        if level:
            headings = {**{above: title for above, title in headings.items() if above < level}, level: token.content}
        elif token.type == "tr_open":
            cells, line = [], token.map[0] + 1 if token.map else line
        elif before.type in ("th_open", "td_open"):
            cells.append(token.content.strip())
        elif token.type == "tr_close" and before.type == "th_close":
            header = cells
        elif token.type == "tr_close":
            yield list(headings.values()), header, line, cells


def _claim(path: str, line: int, section: str, cells: list[tuple[str, str]]) -> Claim:
    whole = " | ".join(cell for _, cell in cells)
    numbered = (cell for at, (title, cell) in enumerate(cells) if re.match(r"dim|#|id\b|no\b", title) or at == 0)
    dims = [match[1] for cell in numbered if len(cell) < 20 and (match := _DIM.search(cell))]
    dim = next(iter([*dims, *_NAMED_DIM.findall(whole)]), "")
    tests = [
        cell for title, cell in cells if re.fullmatch(r"(\w+ )?tests?( (names?|ids?|cases?))?|tested by|proof", title)
    ]
    names = [name for cell in tests or [whole] for name in named_tests(cell)]
    names = names or [
        name for cell in tests for name in re.findall(r"`([^`]+)`", cell) if not _NEEDS_INFRA.search(name)
    ]
    words = [cell for _, cell in cells if cell and cell not in tests and not (dim in cell and len(cell) < 12 and dim)]
    text = "; ".join(words) or whole
    return Claim(path, line, section.strip("*_: "), text, dim, tuple(names), bool(_NEEDS_INFRA.search(whole)))


def named_tests(text: str) -> tuple[str, ...]:
    return tuple(name.partition("[")[0] for name in _TEST.findall(text.replace("\\_", "_")))


def is_named(test: str, name: str) -> bool:
    """Whole parts only: `test_refund` is not `test_refund_twice`."""
    name = re.sub(r"(?<=\w)\.(?=test)", "::", name)
    return bool(re.search(rf"(?:^|::|/| > ){re.escape(name)}(?:$|\[|::|/)", test))


def mentions_dim(text: str, dim: str) -> bool:
    """`dim 1.2`, `dim_1_2` or `dim1_2`, and not `dim 1.21` or `dim 1.2.3`."""
    number = r"[._]".join(dim.split("."))
    return bool(re.search(rf"(?<![a-z])dim(?:ension)?[\s_.:(\"'-]*{number}(?![._]?\d)", text, re.IGNORECASE))


def claim_rows(claims: Sequence[Claim], passing: Sequence[str], by_dim: Callable[[str], Sequence[str]]) -> list[Row]:
    """`passing` are tests with no failing case; `by_dim` finds those whose text mentions a number."""
    identify, rows = IdMaker("r"), []
    for claim in claims:
        named = {
            name: [test for test in passing if name.rpartition(".")[2] in test and is_named(test, name)]
            for name in claim.names
        }
        absent = [name for name, found in named.items() if not found]
        tests = [] if absent else [test for found in named.values() for test in found]
        if not tests and claim.dim:
            tests = [test for test in passing if mentions_dim(test, claim.dim)] or [*by_dim(claim.dim)]
        wanted = [*(f"named `{name}`" for name in absent), *([f"that mentions `dim {claim.dim}`"] if claim.dim else [])]
        unnamed = (
            "the rule names no regression test"
            if claim.is_a_lesson
            else "the row gives no test's name and no dim number"
        )
        note = f"no passing test {' or '.join(wanted)}" if wanted else unnamed
        excused = claim.needs_infra and not tests
        rows.append(
            Row(
                id=identify("claim", claim.path, claim.dim or claim.text),
                path=claim.path,
                line=claim.line,
                unit=f"dim {claim.dim}" if claim.dim else claim.section,
                kind=RowKind.CLAIM,
                label=claim.text,
                test_type="Integration" if claim.is_about_transport else "Behaviour",
                digest=digest(claim.text),
                status=RowStatus.TESTED if tests else RowStatus.NEEDS_INFRA if excused else RowStatus.MISSING,
                tests=tuple(dict.fromkeys(tests)),
                note="" if tests or excused else note,
                reason=f"marked needs-infra in {claim.path}" if excused else "",
            )
        )
    return rows
