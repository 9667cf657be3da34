"""MatrixMarket: a banner, a size line, and then a row `i j value` for each entry or the values column by column."""

import re

import numpy as np

from spinbp.arrays import Floats, Ints
from spinbp.errors import InputError
from spinbp.formats.equal_rows import first_equal, numbered
from spinbp.formats.matrices.entries import model_of_entries, model_of_matrix
from spinbp.formats.numbering import check_spin_count
from spinbp.formats.settings import FileSettings
from spinbp.formats.source import line_at, shown
from spinbp.formats.terms import merged_repeats
from spinbp.formats.text.layout import Line, head_of, without_lookalikes
from spinbp.formats.text.numbered_rows import NumberedRows, numbered_rows
from spinbp.formats.text.preamble import check_stated_offset
from spinbp.model import Model

_BANNER = rb"(?i)%MatrixMarket[ \t,;]+([^\n]*)"
_KIND = r"matrix (coordinate|array) (real|double|integer|pattern) (general|symmetric)"


def read(text: bytes, settings: FileSettings) -> Model:
    text = without_lookalikes(text)
    if not (banner := re.search(_BANNER, text)):
        raise InputError("line 1: the banner is missing; open with '%%MatrixMarket matrix coordinate real general'")
    words = b" ".join(re.findall(rb"[\w-]+", banner[1])).decode().lower()
    if not (kind := re.fullmatch(_KIND, words)) or "array pattern" in words:
        raise InputError(
            f"line {line_at(text, banner.start())}: a {shown(words)} cannot be read as couplings; "
            "write a real matrix that is general or symmetric"
        )
    is_sparse, is_symmetric = kind[1] == "coordinate", kind[3] == "symmetric"
    text = text.replace(b'"%', b"#").replace(b"%", b"#")
    check_stated_offset(text, settings)
    size_line, *_ = head_of(text) or [Line(line_at(text, len(text)), len(text), "")]
    n_spins, n_entries = _size(size_line, is_sparse, is_symmetric)
    rows = numbered_rows(text, size_line, n_labels=2 * is_sparse, has_value=kind[2] != "pattern")
    rows.check_count(n_entries, size_line)
    labels = np.arange(1, n_spins + 1)
    if is_sparse:
        rows.check_labels(1, n_spins, size_line)
        pairs, above, below, lines = _paired(rows, is_symmetric, settings)
        return model_of_entries(labels, pairs, above, below, lambda pair: f"line {lines[pair]}", settings)
    if is_symmetric:
        matrix, upper = np.empty((n_spins, n_spins)), np.triu_indices(n_spins)
        matrix[upper] = matrix.T[upper] = rows.values
    else:
        matrix = rows.values.reshape(n_spins, n_spins).T
    return model_of_matrix(labels, matrix, lambda row: f"row {row + 1}", settings)


def _size(line: Line, is_sparse: bool, is_symmetric: bool) -> tuple[int, int]:
    """The numbers of spins and of entries."""
    cells = re.findall(r'[^\s,;"]+', line.text.partition("#")[0])
    if len(cells) != 2 + is_sparse or not all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells):
        wanted = "rows, columns and entries" if is_sparse else "rows and columns"
        raise InputError(f"line {line.number}: expected the numbers of {wanted}; write them below the banner")
    n_rows, n_columns, *n_entries = map(int, cells)
    if not 0 < n_rows == n_columns:
        raise InputError(f"line {line.number}: the matrix is {n_rows} by {n_columns}; give a square one")
    check_spin_count(n_rows)
    return n_rows, n_entries[0] if is_sparse else n_rows * (n_rows + 1) // 2 if is_symmetric else n_rows**2


def _paired(rows: NumberedRows, is_symmetric: bool, settings: FileSettings) -> tuple[Ints, Floats, Floats, Ints]:
    """The distinct pairs, their entries above and below the diagonal, and their lines."""
    entries, values, lines = (rows.labels - 1).astype(np.int32), rows.values, rows.lines
    pairs = np.stack([np.minimum(*entries.T), np.maximum(*entries.T)], axis=1)
    is_below = entries[:, 0] > entries[:, 1]
    if (first := first_equal(pairs)) is not None:
        distinct, ranks = numbered(first)
        pairs, lines = pairs.take(distinct, axis=0), lines.take(distinct)
        entry_of = ranks if is_symmetric else 2 * ranks + is_below
        if np.bincount(entry_of).max() > 1 and (copies := first_equal(entry_of[:, None])) is not None:
            kept, values = merged_repeats(copies, values, rows.place, settings)
            ranks, is_below = ranks[kept], is_below[kept]
    else:
        ranks = np.arange(len(pairs))
    if is_symmetric:
        return pairs, values, values, lines
    above, below = (np.bincount(ranks, values * side, len(pairs)).astype(float) for side in (~is_below, is_below))
    return pairs, above, below, lines
