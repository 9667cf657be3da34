"""A decimal comma in a row between brackets, which YAML and JSON would take for two numbers."""

import re

from spinbp.errors import InputError
from spinbp.formats.source import line_at, shown

_TIGHT_COMMA = rb",[0-9](?<=[0-9],.)"
_MIXED_ROW = rb"\[(?=[^\[\]{}]*?, )[^\[\]{}]*?[0-9],[0-9][^\[\]{}]*"
_FREE_TEXT = rb"""(?m)"(?:[^"\\\n]|\\.)*+"|(?<![^\s\[,])'[^'\n]*'|(?<!\S)#.*|^(?i:name): .*"""


def check_commas(text: bytes) -> None:
    """Refuse a row that has a comma between two digits while another of its commas has a space."""
    if not re.search(_TIGHT_COMMA, text) or b", " not in text or not re.search(_MIXED_ROW, text):
        return
    text = re.sub(_FREE_TEXT, b"_", text)
    if row := re.search(_MIXED_ROW, text):
        raise InputError(
            f"line {line_at(text, row.start())}: in {shown(row[0] + b']')} a comma between digits could be a decimal "
            "mark; write decimals with a point, and a space after each comma that separates"
        )
