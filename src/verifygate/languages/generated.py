"""Whether a tool wrote a file: by `.gitattributes`, by its name, or by what it says at its top."""

import re

from verifygate.model.change import FileChange

_NAME = re.compile(
    r"(?:.*/)?__generated__/.*|.*(?:_pb2(?:_grpc)?\.py|\.min\.[cm]?js|\.pb(?:\.gw)?\.go)"
    r"|.*[._](?:gen|generated)\.(?!py$)\w+",  # `key_gen.py` is a fair name for a module
    re.DOTALL,
)
_HEADER_BYTES = 4000
_HEADER = re.compile(
    rb"(?:\s+|(?:\#|//|;|--).*|/\*[\s\S]*?(?:\*/|\Z)|r?\"\"\"[\s\S]*?(?:\"\"\"|\Z)|r?'''[\s\S]*?(?:'''|\Z))*+"
)
_BY_MACHINE = rb"(?:auto(?:matically)?[- ]?generated|machine[- ]generated|generated automatically)"
# Each must open a line, since a generator's own header may speak of the code that it writes.
_CLAIMS = re.compile(
    rb"^\W*(?:(?:warning|note|attention|caution)\W+)?(?:"
    rb"(?<=@)generated\b"
    rb"|(?:\w+ ){0,2}generated (?:by|from|with|using)\b[\s\S]{0,400}\b(?:do not|don't) (?:edit|modify|change)"
    rb"|(?:do not|don't) (?:edit|modify|change)\b[\s\S]{0,200}generated\b"
    rb"|this (?:file|code|module) (?:was|is|has been) (?:%s|generated)\b)"
    # A docstring that starts so may well speak of the data that the code reads, so these count only in a comment.
    rb"|^[ \t]*(?:\#|//|/?\*)\W*(?:%s (?:by|from|with|using|file|code)\b|(?:code|file) generated (?:by|from)\b"
    rb"|generated (?:by|from) .*(?:generator|codegen|compiler|antlr|thrift|swig|flatc))" % (_BY_MACHINE, _BY_MACHINE),
    re.IGNORECASE | re.MULTILINE,
)


def looks_generated(path: str, content: bytes | None, marked: bool | None = None) -> bool:
    """`marked` is the attribute `linguist-generated`, which has the last word."""
    if marked is not None:
        return marked
    header = _HEADER.match((content or b"")[:_HEADER_BYTES].removeprefix(b"\xef\xbb\xbf"))
    return bool(_NAME.fullmatch(path.lower()) or (header and _CLAIMS.search(header[0])))


def is_generated(file: FileChange) -> bool:
    """A change cannot exempt a file that people wrote by marking it, so the parent has a say in it."""
    was = file.old is not None and looks_generated(file.old_path, file.old, file.was_marked)
    return was if file.new is None else _says_so(file) and (was or file.old is None)


def is_newly_marked(file: FileChange) -> bool:
    return file.new is not None and _says_so(file) and not is_generated(file)


def _says_so(file: FileChange) -> bool:
    return looks_generated(file.path, file.new, file.marked)
