"""NumPy's .npy, for a table of one wide column, a block at a time."""

from collections.abc import Iterator
from io import BytesIO

import numpy as np

from spinbp.cli.render.cells import is_text
from spinbp.cli.report import Report


def render(report: Report, *, on_terminal: bool) -> Iterator[bytes]:
    [table] = report.tables
    states = table.states
    assert states is not None
    if is_text(states):
        dtype = np.array(states.tolist()).dtype
    else:
        dtype = np.min_scalar_type(min(-1, int(states.min()), -1 - int(states.max())))
    header = BytesIO()
    shape = (table.n_rows, len(table.header[0]))
    np.lib.format.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": shape})
    yield header.getvalue()
    for [matrix] in table.blocks:
        yield matrix.astype(dtype).tobytes()
