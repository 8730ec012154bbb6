"""The units of Node, Go and Rust code. References and I/O are matched by name."""

import itertools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from verifygate.model.ids import digest
from verifygate.testgen.net.model import Tier, Unit, explain, tier_for
from verifygate.testgen.net.other_syntax import Span, code_only, guessed_spans, parsed_spans
from verifygate.testgen.net.seams import Touch, seam_for

_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_FORKS = re.compile(r"\b(?:if|for|while|case|catch|match)\b|&&|\|\|| \? ")
_EFFECTS = {
    "node": {
        "clock": r"\bDate\.now|\bnew Date\(\)|\bperformance\.now|\bprocess\.hrtime|\bset(?:Timeout|Interval)\b",
        "randomness": r"\bMath\.random|\brandom(?:UUID|Bytes|Int)\b|\bgetRandomValues",
        "environment": r"\bprocess\.env\b",
        "network": r"\bfetch\(|\bnew (?:WebSocket|XMLHttpRequest)",
    },
    "go": {
        "filesystem": r"\b(?:os|ioutil)\.(?:Open|Create|Read|Write|Remove|Mkdir|L?[sS]tat|Rename|Getwd|Temp)\w*"
        r"|\bfilepath\.(?:Walk|Glob)\w*",
        "clock": r"\btime\.(?:Now|Since|Until|Sleep|After|Tick|NewTimer|NewTicker)\b",
        "randomness": r"\brand\.\w+|\buuid\.New\w*",
        "environment": r"\bos\.(?:Getenv|LookupEnv|Setenv|Environ|Hostname|UserHomeDir)",
        "network": r"\bhttp\.(?:Get|Post|Head|Client|DefaultClient|ListenAnd)\w*"
        r"|\b(?:net|grpc)\.(?:Dial|Listen|Lookup)\w*",
        "subprocess": r"\bexec\.Command\w*|\bos\.StartProcess",
        "database": r"\b(?:sql|pgx|gorm|sqlx)\.(?:Open|Connect|DB)\b|\.(?:QueryRow|QueryContext|ExecContext)\b",
    },
    "rust": {
        "filesystem": r"\bfs::\w+|\bFile::\w+|\bOpenOptions::",
        "clock": r"\b(?:SystemTime|Instant|Utc|Local)::now|\bthread::sleep",
        "randomness": r"\brand::\w+|\bthread_rng|\bUuid::new_v4",
        "environment": r"\benv::(?:var|set_var|args|current_dir)\w*",
        "network": r"\b(?:TcpStream|TcpListener|UdpSocket|reqwest|ureq)::\w+",
        "subprocess": r"\bCommand::new",
        "database": r"\b(?:rusqlite|sqlx|diesel|postgres|redis)::\w+|\bConnection::open\w*",
    },
}
_NODE_MODULES = {
    "filesystem": "fs fs/promises fs-extra glob",
    "network": "http https http2 net tls dgram dns axios node-fetch undici got ws",
    "subprocess": "child_process cluster execa",
    "database": "sqlite sqlite3 better-sqlite3 pg mysql mysql2 mongodb mongoose redis ioredis knex @prisma/client",
}
_NODE_IMPORT = re.compile(
    r"""(?:import|const|let|var)\s+([\w$\s{},*:]{1,400}?)\s*(?:from|=\s*require\()\s*['"](?:node:)?([^'"]+)"""
)
_RUST_TESTS = re.compile(r"^[ \t]*#\[cfg\(test\)\]\s*mod \w+ \{", re.MULTILINE)
_ASSERTION = re.compile(r"\b(?:assert\w*|expect|should|require\.\w+|t\.(?:Error|Fatal|Fail)\w*)\b")


@dataclass(frozen=True)
class _Found:
    path: str
    span: Span
    code: str
    direct: dict[str, str]

    @property
    def word(self) -> str:
        return self.span.name.rpartition(".")[2]


def _patterns(stack: str, text: str) -> list[tuple[str, str]]:
    patterns = list(_EFFECTS[stack].items())
    for names, module in _NODE_IMPORT.findall(text) if stack == "node" else ():
        words = [re.escape(word) for word in _WORD.findall(names) if word not in ("as", "type")]
        groups = (group for group, modules in _NODE_MODULES.items() if module in modules.split())
        patterns += [(group, rf"(?<![\w$.])(?:{'|'.join(words)})\b(?:\.\w+)?") for group in groups if words]
    return patterns


def _out_of_reach(stack: str, found: _Found, code: str) -> str:
    if stack != "node":  # tests live inside the package or the file, and see what is private
        return "it is an entry point, which a test cannot call" if found.span.name in ("main", "init") else ""
    top = re.escape(found.span.name.partition(".")[0])
    listed = rf"(?:\bexport\s*\{{[^}}]*|\bexports\s*=\s*\{{[^}}]*|\bexport default\s+|\bexports[\w.]*\s*=\s*)\b{top}\b"
    if found.word.startswith("#") or found.code.lstrip().startswith("private "):
        return "it is private"
    return "" if found.span.exported or re.search(listed, code) else "it is not exported"


def _touched(start: _Found, by_word: Mapping[str, list[_Found]]) -> dict[str, Touch]:
    touched: dict[str, Touch] = {}
    pending, first = [start], [""]
    for caller, through in zip(pending, first, strict=True):
        for group, how in caller.direct.items():
            touched.setdefault(group, Touch(how, caller.span.name, through))
        for word in dict.fromkeys(re.findall(r"([A-Za-z_$][\w$]*)\s*\(", caller.code)):
            named = by_word.get(word, [])
            near = [each for each in named if posixpath.dirname(each.path) == posixpath.dirname(caller.path)]
            likely = [each for each in near if each.path == caller.path] or near or named
            if len(likely) == 1 and likely[0] not in pending:
                pending.append(likely[0])
                first.append(through or word)
    return touched


def _apart_from_its_tests(text: str) -> tuple[str, str]:
    """Rust with its test modules blanked, and their code."""
    code, tests = code_only(text, "rust"), ""
    for module in _RUST_TESTS.finditer(code):
        braces = list(re.finditer("[{}]", code[module.start() :]))
        depths = itertools.accumulate(1 if brace[0] == "{" else -1 for brace in braces)
        end = next(
            (module.start() + brace.end() for brace, depth in zip(braces, depths, strict=True) if not depth), len(code)
        )
        text = text[: module.start()] + re.sub(".", " ", text[module.start() : end]) + text[end:]
        tests += code[module.start() : end]
    return text, tests


def other_units(stack: str, files: Mapping[str, bytes], test_files: Mapping[str, bytes], precise: bool) -> list[Unit]:
    def decoded(content: bytes) -> str:
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    tests = {path: code_only(decoded(content), stack) for path, content in test_files.items()}
    codes, found = {}, []
    for path, content in files.items():
        text = decoded(content)
        if stack == "rust":
            text, tests[path] = _apart_from_its_tests(text)
        codes[path] = code_only(text, stack)
        lines, patterns = codes[path].split("\n"), _patterns(stack, text)
        for span in parsed_spans(path, text, stack) if precise else guessed_spans(text, stack):
            code = "\n".join(lines[span.line - 1 : span.end_line])
            direct = {group: hit[0].rstrip("(") for group, pattern in patterns if (hit := re.search(pattern, code))}
            found.append(_Found(path, span, code, direct))
    by_word: dict[str, list[_Found]] = defaultdict(list)
    for each in found:
        by_word[each.word].append(each)
    wiring = re.compile(r"^\s*(?:import\b|export\s*\{|(?:pub )?use\b|module\.exports\s*=\s*\{|.*=\s*require\().*", re.M)
    uses = Counter(word for code in codes.values() for word in _WORD.findall(wiring.sub("", code)))
    tested = {word: path for path, code in tests.items() if _ASSERTION.search(code) for word in _WORD.findall(code)}
    units: dict[str, Unit] = {}
    for each in found:
        key, span, twins = f"{each.path}::{each.span.name}", each.span, len(by_word[each.word])
        touched, barrier = _touched(each, by_word), _out_of_reach(stack, each, codes[each.path])
        unit = Unit(
            *(key, each.path, span.line, span.end_line, span.name, stack, digest(each.code)),
            tier=Tier.UNREACHABLE if barrier else tier_for(touched),
            groups=tuple(sorted(touched)),
            reason=barrier or explain(touched),
            references=max(0, uses[each.word] - twins) // twins,
            branches=len(_FORKS.findall(each.code)),
            seam=seam_for(span.name, touched),
            covered_by=tested.get(each.word, ""),
        )
        units.setdefault(key, unit)
    return list(units.values())
