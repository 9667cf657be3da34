"""Edge lists that could as well be something else. Each is refused with its cause; a header settles most of them."""

import re
from typing import NamedTuple

import numpy as np

from spinbp.arrays import Bools, Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.formats.edges.head import EdgeLayout
from spinbp.formats.source import line_at, shown
from spinbp.formats.text.layout import Line
from spinbp.formats.text.texts import Texts, is_number
from spinbp.formats.text.tokenizer import BLANK

_MISSING = {"nan", "na", "n/a", "null", "none", "inf", "-inf", "-", "?", "<na>"}
_STRAY_MARKS = r"(?:[%!]|//).*|[-=<>:|*]+|-?[0-9]+:|[0-9]{1,3},[0-9]{3}|-?\d+"  # the last: digits of another script
_FEW_WORDS = 200
"""With more words than this among integer labels, they are names and not the words of titles."""


class Terms(NamedTuple):
    """The rows of an edge list. `spins` holds their indices into `labels` end to end; the rest is (row,)."""

    labels: Names
    spins: Ints
    arities: Ints
    values: Floats
    lines: Ints

    def rows_of(self, mentions: Ints) -> Ints:
        return self.arities.cumsum().searchsorted(mentions, side="right")

    def first_mention(self, is_chosen: Bools) -> str:
        """The line and the label of the first mention of a chosen label."""
        mention = is_chosen.take(self.spins).argmax(axis=0, keepdims=True)
        return f"line {self.lines[self.rows_of(mention)[0]]}: {shown(self.labels[self.spins[mention[0]]])}"


def title_remedy(row: str) -> str:
    """Hiding a row that holds a constant would change H."""
    if re.search("(?i)offset|const", row):
        return "delete the row and give a constant of H with --offset"
    return "put # before a title or a footer"


def check_error_cells(text: bytes, layout: EdgeLayout) -> None:
    """A spreadsheet's #N/A would pass for a comment, and take its row or its value with it."""
    if b"#" not in text:
        return
    before = rb"\n" if layout.header else rb"\s,;"
    pattern = re.compile(rb"#(?<![^%b]#)(?:N/A|DIV/0!|NAME\?|(?:NULL|NUM|REF|VALUE)!)" % before)
    if match := pattern.search(text, 0, text.rfind(b"#") + len("#DIV/0!")):
        raise InputError(
            f"line {line_at(text, match.start())}: {shown(match[0])} is a spreadsheet's error; mend the cell"
        )


def check_three_by_three(lines: list[Line], layout: EdgeLayout) -> None:
    """`lines` are the first rows of data."""
    rows = [list(filter(None, line.cells(layout.dialect))) for line in lines] if len(lines) == 3 else []
    if list(map(len, rows)) != [3, 3, 3]:
        return
    matrix = Texts.of([cell for row in rows for cell in row]).numbers(decimal_comma=True).reshape(3, 3)
    above, below = np.triu(matrix, 1), np.triu(matrix.T, 1)
    if layout.size:
        is_matrix = (layout.size.n_spins, layout.size.n_rows) == (3, None)
    else:
        is_matrix = not (above.any() and below.any() and (above != below).any())
    if is_matrix and not np.isnan(matrix).any():
        raise InputError(
            f"line {lines[0].number}: these three rows could be a matrix or three couplings; "
            "pass --input-format matrix, or --input-format edges"
        )


def check_column_numbers(lines: list[Line], layout: EdgeLayout) -> None:
    """pandas writes 0,1,2 above columns that have no names."""
    separator = layout.dialect.separator
    first = list(filter(None, lines[0].cells(layout.dialect))) if lines else []
    if len(first) < 3 or first != [str(column) for column in range(len(first))]:
        return
    if separator != ",":  # `0 1 2` is a likely coupling, unless the rows below are written otherwise
        rows = [list(filter(None, line.cells(layout.dialect))) for line in lines[1:]]
        checked = slice(-1) if separator == BLANK else slice(None)
        has_points = all(re.search(r"[.,]|e-", "".join(row[checked])) for row in rows)
        if not rows or not (has_points or not any(is_number(cell) for row in rows for cell in row[:-1])):
            return
    raise InputError(
        f"line {lines[0].number}: {shown(lines[0].text)} could be a data frame's column numbers or a coupling; "
        "replace it with a header such as i,j,J, or put that header above it if it is a coupling"
    )


def check_brackets(terms: Terms, text: bytes, *, has_header: bool) -> None:
    """A tuple or a list was cut at its commas or spaces. Under a header, that takes both halves to show."""
    if terms.labels.dtype.kind == "i":
        return
    for left, right in ("()", "[]", "{}"):
        if left.encode() in text or right.encode() in text:
            excess = np.strings.count(terms.labels, left) - np.strings.count(terms.labels, right)
            if excess.min() < 0 < excess.max() or (excess.any() and not has_header):
                raise InputError(
                    f"{terms.first_mention(excess != 0)} has an unmatched bracket; write a pair and its value as "
                    "`i j J` or in a dict {(i, j): J, ...}, or put quotes around a label that holds the separator, "
                    "or put a header `i j J` above the rows if the label is whole"
                )


def check_stray_words(terms: Terms, *, has_header: bool) -> None:
    """Among integer labels, a few words are more likely a title, a tag, a missing value or a remark than spins."""
    labels = terms.labels
    if labels.dtype.kind == "i":
        return
    if not np.strings.isdecimal(np.strings.lstrip(labels[labels < ":"], "-")).any():
        return
    digits = np.strings.lstrip(labels, "-")
    is_word = (np.strings.lstrip(digits, "0123456789") != "") | (digits == "")
    if is_word.all() or not 0 < is_word.sum() <= _FEW_WORDS:
        return
    words = labels[is_word].tolist()
    if {word.lower() for word in words} <= _MISSING:
        raise InputError(f"{terms.first_mention(is_word)} stands where a spin's number should; fill it in")
    if marked := next(filter(re.compile(_STRAY_MARKS).fullmatch, words), None):
        raise InputError(
            f"{terms.first_mention(labels == marked)} stands among spins' numbers; "
            "write only spins and a value in a row, and start a comment with #"
        )
    if has_header:
        return
    mentions = np.flatnonzero(is_word.take(terms.spins))
    rows = terms.rows_of(mentions)
    opens_row = mentions == (terms.arities.cumsum() - terms.arities).take(rows)
    if all(len(word) == 1 and word.isalpha() for word in words) and (
        opens_row.any() if len(words) == 1 else opens_row.all()
    ):
        raise InputError(
            f"{terms.first_mention(is_word)} could be a tag, as the other labels are integers; write a field as "
            "`i i h` and a coupling as `i j J`, or put a header `i j J` above the rows if it is a spin"
        )
    if _are_titles(terms, mentions, rows):
        raise InputError(
            f"{terms.first_mention(is_word)} could be part of a title or a footer, as the other labels are integers; "
            f"{title_remedy(' '.join(words))}, or put a header `i j J` above the rows if it is a spin"
        )


def _are_titles(terms: Terms, mentions: Ints, rows: Ints) -> bool:
    """Whether the rows in which words are mentioned stand apart from the rest."""
    is_wordy = np.zeros(len(terms.values), dtype=bool)
    is_wordy[rows] = True
    if is_wordy.all():
        return False
    occurs_once = np.bincount(terms.spins).take(terms.spins[mentions]) == 1
    is_at_the_ends = not is_wordy[1:-1].any() and occurs_once.any()
    is_on_top = is_wordy[: rows[-1]].all() and occurs_once.all()
    in_wordy_row = is_wordy.repeat(terms.arities)
    return bool(is_at_the_ends or is_on_top or not np.isin(terms.spins[in_wordy_row], terms.spins[~in_wordy_row]).any())


def check_wide_rows(terms: Terms, separator: str) -> None:
    """Rows of four or more cells are many-body couplings only where nothing else is likely."""
    if terms.arities.max(initial=0) <= 2:
        return
    row = int((terms.arities > 2).argmax())
    width, are_integers = terms.arities[row] + 1, terms.labels.dtype.kind == "i"
    if not terms.values.any():
        raise InputError(
            f"line {terms.lines[row]}: every row ends in 0, as the clauses of DIMACS CNF do; "
            "write each clause as a table under `factors` in YAML"
        )
    if terms.arities.min() == terms.arities.max() and width == len(terms.values):
        other = "pass --input-format matrix if it is a matrix"
    elif separator == "," and are_integers:
        other = "write decimals with a point if commas cut them, or name the columns in a header"
    elif terms.arities.min() > 2:
        other = "name the columns in a header such as `index i j J` if one is no spin"
    elif not are_integers:
        other = "put quotes around a label that holds the separator"
    elif separator not in (BLANK, "\t") or terms.labels[0] < 0:
        other = "remove the cell that is too many"
    else:
        return
    raise InputError(
        f"line {terms.lines[row]}: the row has {width} cells; {other}, "
        f"or pass --many-body if it is a coupling of {width - 1} spins"
    )


def check_matrix_size_line(terms: Terms) -> None:
    """Sparse matrices open with their numbers of rows, columns and entries."""
    if terms.labels.dtype.kind != "i" or terms.arities[0] != 2 or terms.values[0] != len(terms.values) - 1:
        return
    if len(terms.values) > 1 and terms.labels[-1] > 0 and terms.spins[0] == terms.spins[1] == len(terms.labels) - 1:
        size = f"{terms.labels[-1]} {terms.labels[-1]} {len(terms.values) - 1}"
        raise InputError(
            f"line {terms.lines[0]}: {size!r} could be the size of a sparse matrix or a field; restore the "
            "%%MatrixMarket line above it, or put a header `i j J` above it if it is a field"
        )
