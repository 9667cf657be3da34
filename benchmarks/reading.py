"""Reading and writing text, against the parsers that do nothing else."""

import gzip
import io
from collections import deque

import numpy as np
import yaml

import spinbp
from benchmarks.instances import tree
from benchmarks.measure import scratch, timed
from benchmarks.report import agree, row, within

try:
    from spinbp.formats.text.rows import text_rows
except ModuleNotFoundError:  # 0.1.0, under --beside
    from spinbp.formats.rows import text_rows

SPINS = 200_000

# Each form: what stands above the rows, one row, and the options that it needs.
FORMS = {
    "named labels": ("", "spin_{i} spin_{j} {J!r}", {}),
    "gapped labels": ("", "{i}000007 {j}000007 {J!r}", {}),
    "comma and space": ("", "{i}, {j}, {J!r}", {}),
    "aligned columns": ("", "{i:8} {j:8} {J!r:>24}", {}),
    "signed values": ("", "{i} {j} {J:+}", {}),
    "a comment on each row": ("", "{i} {j} {J!r}  # bond", {}),
    "decimal commas": ("i;j;J\r\n", "{i};{j};{comma}\r", {}),
    "quoted cells": ("", '"{i}","{j}","{J!r}"', {}),
    "names with spaces, tabs": ("", "site {i}\tsite {j}\t{J!r}", {}),
    "pandas": (",source,target,weight\n", "{row},{i},{j},{J!r}", {}),
    "networkx": ("", "{i} {j} {{'weight': {J!r}}}", {}),
    "numpy.savetxt": ("", "{i:.18e} {j:.18e} {J:.18e}", {}),
    "both directions": ("", "{i} {j} {J!r}\n{j} {i} {J!r}", {"repeats": "once"}),
}


def loadtxt(path):
    return np.loadtxt(path, dtype="i8,i8,f8")


def total(model):
    return sum(np.abs(group.values).sum() for group in model.groups)


def quick(call):
    return timed(call, repeats=3, budget=0.8)


def written(model, format):
    stream = io.BytesIO()
    spinbp.save(model, stream, format=format)
    return stream.getvalue()


@row("reading a large edge list")
def reading():
    plain = tree(SPINS).edge_list()
    reference, table = timed(lambda: loadtxt(plain), is_yardstick=True)

    def line(case, path, times=3, copies=1, **options):
        ours, model = quick(lambda: spinbp.load(path, **options))
        agree(total(model), np.abs(table["f2"]).sum(), 1e-6)
        return within(ours / copies, "np.loadtxt, plain rows", reference, times=times, case=case)

    yield line("plain", plain, times=1.5)
    path, rows = scratch("form.txt"), table.tolist()
    for case, (top, form, options) in FORMS.items():
        lines = (
            form.format(row=index, i=i, j=j, J=value, comma=repr(value).replace(".", ",") if "comma" in form else "")
            for index, (i, j, value) in enumerate(rows)
        )
        path.write_bytes((top + "\n".join(lines)).encode())
        yield line(case, path, copies=1 + form.count("\n"), **options)
    path.write_text("".join(f"{i} {j} {'' if i == j else SPINS + i + j} {value!r}\n" for i, j, value in rows))
    yield line("three-body rows", path)
    path.write_bytes(gzip.compress(plain.read_bytes(), 1))
    yield line("gzip", path)


@row("writing")
def writing():
    plain = tree(SPINS).edge_list()
    model = spinbp.load(plain)
    for case, format in (("edge list", "edges"), ("JSON", "json")):
        ours, text = timed(lambda format=format: written(model, format))
        reference, again = timed(lambda text=text: spinbp.load(io.BytesIO(text)), is_yardstick=True)
        agree(total(again), total(model), 1e-6)
        yield within(ours, "reading it", reference, times=1, case=case)
    table = loadtxt(plain)
    columns = [np.ascontiguousarray(table[name]) for name in table.dtype.names]
    for case, separator, widths in (("CSV", ",", None), ("piped table", "  ", (7, 7, 24))):
        ours, text = timed(lambda s=separator, w=widths: b"".join(text_rows(columns, s, widths=w)))
        reference, again = timed(lambda text=text: spinbp.load(io.BytesIO(text)), is_yardstick=True)
        agree(total(again), total(model), 1e-6)
        yield within(ours, "reading it", reference, times=1, case=case)


@row("reading YAML")
def reading_yaml():
    couplings = spinbp.ising(*tree(20_000).shuffled())
    rng = np.random.default_rng(0)
    tables = "spins:\n" + "".join(f"  s{i}: [low, high]\n" for i in range(10_001)) + "factors:\n"
    tables += "".join(
        f"  - {{spins: [s{i}, s{i + 1}], weights: {rng.random((2, 2)).tolist()}}}\n" for i in range(10_000)
    )
    for case, text in (("couplings", written(couplings, "yaml")), ("factor tables", tables.encode())):
        ours, _ = quick(lambda text=text: spinbp.load(io.BytesIO(text)))
        reference, _ = quick(lambda text=text: deque(iter(yaml.CBaseLoader(text).get_event, None), maxlen=0))
        yield within(ours, "PyYAML's C events", reference, times=3, case=case)
