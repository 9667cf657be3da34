"""What the comments of an edge list or a matrix state: a `# spinbp` line, a `# vartype` line, a constant."""

import re

from spinbp.errors import InputError
from spinbp.formats.settings import VARTYPES, FileSettings, counts_once
from spinbp.formats.source import line_at, shown

CLOSING_LINE = b"# end\n"

_LINE_KEYS = ("convention", "potts", "repeats", "offset", "order")
_UNSAFE_IN_NAME = r'[%\x00-\x1f\x7f-\x9f]|[,;](?=\s*["=+@-]|[,;]*$)'
_LEADING_COMMENTS = rb"(?:[ \t,;\n]|#[^\n]*|sep=.\n)*+"
_SPINBP_LINE = (
    rb"(?im)^[ \t]*#[ \t,;]*spinbp(?:[ \t,;]+(edges|matrix))?"
    rb"(?:([ \t,;](?:[^\n#=]*=|[ \t,;]*(?:%b)\b)[^\n#]*)|[ \t,;]*)(?:#.*)?$" % "|".join(_LINE_KEYS).encode()
)
_LATE_LINE = rb"#(?<=\n#) (?:spinbp (?:edges|matrix|\w+=)|vartype=)"
_END_LINE = rb"(?i)\n[ \t]*#[ \t,;]*end[ \t,;]*(\n|$)"
_STATED_OFFSET = (
    rb"(?i)#[^\n]{0,200}?(?:offset|(?<!coupling )(?<!lattice )constant|\bconst\b)[^\n]{0,200}?"
    rb"(?<![\w.])([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
)
_VARTYPE_LINE = rb"(?im)^[ \t]*#[^\n]*?\bvartype[ \t]*[=:][ \t]*([\w.]*)"


def preamble_of(settings: FileSettings, format: str) -> bytes:
    from urllib.parse import quote

    words = (f" {key}={value}" for key in _LINE_KEYS if (value := getattr(settings, key)) is not None)
    name = re.sub(_UNSAFE_IN_NAME, lambda match: quote(match[0]), settings.name or "")
    return (f"# spinbp {format}{''.join(words)}\n" + f"# name: {name}\n" * bool(name)).encode()


def check_stated_offset(text: bytes, settings: FileSettings) -> None:
    """Benchmark sets keep a constant of H in a comment, each in words of its own."""
    if settings.is_offset_given or b"#" not in text:
        return
    for match in re.compile(_STATED_OFFSET).finditer(
        text, text.find(b"#"), text.find(b"\n", text.rfind(b"#")) + 1 or len(text)
    ):
        if float(match[1]):
            raise InputError(
                f"line {line_at(text, match.start())}: the comment {shown(match[0])} seems to state a constant; "
                f"pass --offset {match[1].decode()} if it is part of H, or --offset 0"
            )


def with_bare_comments(text: bytes) -> bytes:
    """Take away the quotes that a spreadsheet puts around a comment, as around any text."""
    if b'"' not in text or b"#" not in text:
        return text
    return re.sub(rb'(?m)^"(#[^"\n]*)"[,;\t"]*$', rb"\1", text)


def with_preamble(settings: FileSettings, text: bytes) -> FileSettings:
    """Add the settings from the comments that open an edge list or a matrix."""
    if b"#" not in text:
        return settings
    comments = match[0] if (match := re.match(_LEADING_COMMENTS, text)) else b""
    own, vartype = re.search(_SPINBP_LINE, comments), re.search(_VARTYPE_LINE, comments)
    if late := re.compile(_LATE_LINE).search(
        text, max(text.find(b"#", len(comments)), len(comments)), text.rfind(b"#") + 30
    ):
        raise InputError(
            f"line {line_at(text, late.start())}: settings stand below a row; keep one such line, at the top"
        )
    try:
        if found := own:
            settings = settings._replace(own_format=(own[1] or b"edges").decode().lower())
            for word in re.sub(" ?[=:] ?", "=", re.sub(r"[\s,;]+", " ", (own[2] or b"").decode())).split():
                key, _, value = word.partition("=")
                if key.lower() not in _LINE_KEYS:
                    raise InputError(f"the setting {shown(key)} is unknown; use {', '.join(_LINE_KEYS)}")
                settings = settings.stating(key.lower(), value)
            if name := re.search(rb"(?m)^# name: (.*)", comments):
                from urllib.parse import unquote

                settings = settings._replace(name=unquote(name[1].rstrip(b",;\t").decode()))
        if found := vartype:
            if (kind := vartype[1].decode().upper().removeprefix("VARTYPE.")) not in VARTYPES:
                raise InputError(f"the vartype {shown(kind)} is unknown; write SPIN or BINARY")
            settings = settings.stating("convention", VARTYPES[kind])._replace(repeats=settings.repeats or "sum")
        elif (found := own) and own[1] and b"convention" not in own[0].lower():
            settings = settings.stating("convention", "minus")  # spinbp leaves the default out
    except InputError as error:
        raise error.at(f"line {line_at(text, found.start() if found else 0)}") from None
    if own and settings.off_diagonal == "twice":
        raise counts_once("a file that spinbp wrote")
    if own and not text.endswith(b"\n" + CLOSING_LINE) and not re.search(_END_LINE, text):
        raise InputError(
            f"line {line_at(text, len(text) - 1)}: the closing '# end' line is missing, so the file was cut short; "
            "copy it again, or add that line if it is whole"
        )
    return settings
