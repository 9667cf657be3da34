"""Each way to write a quadratic form gives the energies of that form."""

import bz2
import io
import lzma
from collections import defaultdict
from pprint import pformat

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import spinbp
from tests.formats.helpers import energies, load, refusal, saved, terms


def rows(entries, first=0):
    return "".join(f"{i + first} {j + first} {value!r}\n" for (i, j), value in entries.items())


def entries_of(matrix):
    return {(i, j): float(matrix[i, j]) for i, j in np.argwhere(matrix).tolist()}


def folded(matrix):
    return np.triu(matrix) + np.tril(matrix, -1).T


def written(write, *arguments, **options):
    stream = io.BytesIO()
    write(stream, *arguments, **options)
    return stream.getvalue()


def qbsolv(matrix):
    terms = entries_of(folded(matrix))
    return f"c random\np qubo 0 {len(matrix)} {len(matrix)} {len(terms) - len(matrix)}\nc terms\n{rows(terms)}"


def biq_mac(matrix):
    terms = entries_of(np.triu(matrix + matrix.T) / 2)
    return f"{len(matrix)} {len(terms)}\n{rows(terms, first=1)}"


QUBO = {"convention": "qubo"}
FORMS = {
    "savetxt": (lambda q: written(np.savetxt, q), {"format": "matrix", **QUBO}),
    "size above": (lambda q: written(np.savetxt, q, delimiter=",", header=str(len(q)), comments=""), QUBO),
    "npy": (lambda q: written(np.save, q), QUBO),
    "npy, by columns": (lambda q: written(np.save, np.asfortranarray(q, ">f4")), QUBO),
    "mtx, dense": (lambda q: written(scipy.io.mmwrite, q), QUBO),
    "mtx, sparse": (lambda q: written(scipy.io.mmwrite, scipy.sparse.coo_array(q), comment="a remark"), QUBO),
    "qbsolv": (qbsolv, {}),
    "Biq Mac": (biq_mac, {"off_diagonal": "twice", **QUBO}),
    "dict": (lambda q: repr(entries_of(q)), QUBO),
    "dict, pretty": (lambda q: "Q = " + pformat(entries_of(q), width=30), QUBO),
    "dict of NumPy": (lambda q: repr(defaultdict(float, {tuple(at): q[*at] for at in np.argwhere(q)})), QUBO),
    "xz": (lambda q: lzma.compress(qbsolv(q).encode(), preset=0), {}),
    "bz2": (lambda q: bz2.compress(written(np.save, q)), QUBO),
}


def random_matrix(seed):
    """Full, symmetric or triangular, of 1 to 6 rows, with a diagonal that no label could be."""
    rng, n = np.random.default_rng(seed), 1 + seed // 4 % 6
    matrix = rng.integers(-8, 9, (n, n)) / 4 * (rng.random((n, n)) < 0.7)
    matrix = [matrix, matrix + matrix.T, np.triu(matrix), np.tril(matrix)][seed % 4]
    np.fill_diagonal(matrix, rng.integers(-8, 9, n) + 0.5)
    return matrix


@pytest.mark.parametrize("form", FORMS)
def test_a_qubo_is_x_q_x(form):
    write, options = FORMS[form]
    for seed in range(24):
        matrix = random_matrix(seed)
        bits = np.indices((2,) * len(matrix)).reshape(len(matrix), -1).T
        assert energies(load(write(matrix), **options)) == np.einsum("si,ij,sj->s", bits, matrix, bits).tolist(), seed


@pytest.mark.usefixtures("block_size")
def test_the_spin_glass_server_has_the_physicists_sign():
    for seed in range(4, 24):
        couplings = np.triu(random_matrix(seed) + 0.125, 1)
        spins = 2 * np.indices((2,) * len(couplings)).reshape(len(couplings), -1).T - 1
        model = load(f"# a remark\nname: run {seed}\n\n{rows(entries_of(couplings), first=1)}")
        assert energies(model) == (-np.einsum("si,ij,sj->s", spins, couplings, spins)).tolist()
        assert (model.name, model.labels[0]) == (f"run {seed}", 1)
    assert "put # before that line" in refusal("name: G1\n1 2 1\n", convention="plus")


SYMMETRIC, UPPER, FULL = "0 3\n3 0\n", "0 3\n0 0\n", "0 3\n1 0\n"


@pytest.mark.parametrize(
    ("text", "convention", "off_diagonal", "outcome"),
    [
        (SYMMETRIC, "minus", None, 3),
        (SYMMETRIC, "minus", "twice", 6),
        (SYMMETRIC, "plus", None, "off_diagonal='once'"),
        (SYMMETRIC, "plus", "once", -3),
        (SYMMETRIC, "plus", "twice", -6),
        (SYMMETRIC, "qubo", "once", -3),
        (UPPER, "plus", None, -3),
        (UPPER, "qubo", "twice", "triangular"),
        (FULL, "plus", "twice", -4),
        (FULL, "minus", None, "mirror image"),
        (FULL, "qubo", "once", "mirror image"),
        (f"# spinbp matrix convention=qubo\n{SYMMETRIC}# end\n", None, None, -3),
        (f"# spinbp matrix convention=plus\n{SYMMETRIC}# end\n", None, None, -3),
        (f"# spinbp matrix\n{SYMMETRIC}# end\n", None, "twice", "counts once"),
    ],
)
def test_how_often_a_pair_counts_in_a_matrix(text, convention, off_diagonal, outcome):
    options = {"format": "matrix", "convention": convention, "off_diagonal": off_diagonal}
    if isinstance(outcome, str):
        assert outcome in refusal(text, **options)
    else:
        assert terms(load(text, **options)) == [(0, 1, outcome)]


def test_a_qubo_matrix_that_spinbp_writes_is_right_as_x_q_x():
    text = saved(load("0 1 3\n0 0 -1\n", **QUBO), "matrix")
    assert np.loadtxt(io.BytesIO(text)).tolist() == [[-1, 3], [0, 0]]


def test_a_matrix_with_rows_too_long_to_sniff():
    matrix = np.diag(np.arange(1, 701) / 7)
    model = load(written(np.savetxt, matrix, header="700", comments=""))
    assert terms(model) == list(enumerate(matrix.diagonal().tolist()))


BANNER = "%%MatrixMarket matrix coordinate real general\n"
TWICE = {"off_diagonal": "twice", **QUBO}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("#%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n3 1\n", {}, [(1, 3, 1)]),
        (BANNER + "2 2 2\n1 2 3\n2 1 3\n", {"format": "matrix"}, [(1, 2, 3)]),
        (BANNER + "3 3 4\n2 2 1\n1 3 1\n2 2 1\n1 3 2\n", {"repeats": "sum"}, [(1, 3, 3), (2, 2)]),
        ("# p qubo 0 2 0 1\n0 1 2\n", {}, [(0, 1, -2)]),
        ("c p qubo 0 9 9 9\nc offset : 0.0\nP QUBO unconstrained 2 0 1\n1 0 2\n", {}, [(1, 0, -2)]),
        ("# coupling constant 1\n2 1\n1 2 1\n", {"convention": "minus"}, [(1, 2, 1)]),
        ("2 2\n1 2 1\n2 1 1\n", {"repeats": "once", **TWICE}, [(1, 2, -2)]),
        ("{('a', \"b's\"): 1,  # a remark\n (\"b's\", 'a'): 2,\n}", QUBO, [("a", "b's", -3)]),
        ("{('x[0], y', 'np.f(1)'): 1, ('\\u00e9', 'é'): 2}", QUBO, [("x[0], y", "np.f(1)", -1), ("é", -2)]),
        ("{('a', \"b\"): 1, ('b', 'b'): 2}", QUBO, [("a", "b", -1), ("b", -2)]),
        ("{('#a',  # it's\n '" + "\\x62" * 300 + "'): 1}", QUBO, [("#a", "b" * 300, -1)]),
        ("{((0, 1), (0,2)): 1, ((0,1), (0, 1)): 2}", QUBO, [("(0, 1)", "(0, 2)", -1), ("(0, 1)", -2)]),
        ('"# spinbp matrix",,\n0,1,2\n1,0,0\n2,0,0\n# end\n', {}, [(0, 1, 1), (0, 2, 2)]),
        ("# spinbp reads this\n2\n0 1\n1 0\n", {}, [(0, 1, 1)]),
    ],
)
def test_rarer_spellings(text, options, expected):
    assert terms(load(text, **options)) == expected


def test_declared_spins_stay_without_a_row():
    assert load("p qubo 0 3 1 0\n1 1 1\n").labels.tolist() == [0, 1, 2]
    assert load(BANNER + "3 3 0\n").labels.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "options", "says"),
    [
        ("2 1\n1 2 1\n", QUBO, "off_diagonal='twice'"),
        ("2 2\n1 2 1\n2 1 1\n", {"repeats": "sum", **TWICE}, "line 3: this pair was listed before"),
        ("3 2\n1 2 1\n1 2 3 1\n", TWICE, "counts once"),
        ("1 2 1\n", TWICE, "counts once"),
        ("p qubo 0 2 0 1\n0 1 2\n", TWICE, "counts once"),
        ("# ObjectiveOffset -1.5e1\n2 1\n1 2 1\n", TWICE, "offset=-1.5e1"),
        ("2\n0 1\n1 0\n# constant term: 4\n", QUBO, "line 4"),
        ("c Constant term = 4\np qubo 0 2 0 1\n0 1 2\n", {}, "offset=4"),
        ("4\n0 1 2 1\n0 1 3 1\n0 2 3 1\n1 2 3 1\n", {"many_body": True}, "format='edges'"),
        ("3\n0 1\n1 0\n", {"format": "matrix"}, "declares 3 rows"),
        ("p qubo 0 2 1 1\n0 1 2\n", {}, "declares 2 rows, but there are 1"),
        ("p qubo 0 2 0 1\n0 2 2\n", {}, "line 2: spin 2 is not among"),
        ("p qubo 0 2 0 1\n0 1.5 2\n", {}, "line 2: '1.5'"),
        ("p qubo 0 2 0 1\n0 1 2 3\n", {}, "line 2: the row has 4 cells"),
        ("c\n0 0 1\np qubo 0 2 0 1\n0 1 2\n", {}, "line 2: a row stands above"),
        ("p qubo 0 2 0 1\n0 1 2\n", {"convention": "plus"}, "the file has convention qubo"),
        (BANNER + "2 3 1\n1 2 1\n", {}, "2 by 3"),
        (BANNER + "2 2 1\n0 1 1\n", {}, "line 3: spin 0"),
        (BANNER + "2 2 2\n1 2 1\n", {}, "declares 2 rows"),
        (BANNER + "2 2 2\n1 2 1\n1 2 1\n", {}, "line 3 and line 4"),
        (BANNER.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 1\n", {}, "line 3 and line 4"),
        (BANNER.replace("general", "skew-symmetric") + "2 2 1\n2 1 1\n", {}, "skew-symmetric"),
        (BANNER.replace("real", "complex") + "2 2 1\n2 1 1 1\n", {}, "complex"),
        ("{(0, 1): 2}", {}, "convention='qubo'"),
        ("{(0, 1): 2,\n(1, 2): 3", QUBO, "line 2: the dict is not closed"),
        ("{(0, 1): 2,\n(0, 1, 2): 3}", QUBO, "line 2: expected"),
        ("{(0, 1): 2,\n(1, 2): 0,5}", QUBO, "line 2: expected"),
        ("{(0, 1): 2,\n(1, 2): nan}", QUBO, "line 2: the value 'nan'"),
        ("{(0, 1): 2,\n(a, b): 1}", QUBO, "line 2: the label 'a'"),
        ("{(1, '1'): 2}", QUBO, "two spins have the label"),
        ("({(0, 1): 2}, 4.0)", QUBO, "constant of H"),
        ("{('a', '1'): 2, ('a', '01'): 3}", QUBO, "two spins have the label '1'"),
        ("J = {(0, 1): 2}\nh = {0: 1}", QUBO, "follows the dict"),
        (written(np.save, np.ones((4, 3))), {}, "shape (4, 3)"),
        (written(np.save, np.eye(2) * 1j), {}, "complex128"),
        (written(np.save, {(0, 1): 2}), {}, "pickled"),
        (written(np.save, np.full((2, 2), np.nan)), {}, "row 0"),
        (written(np.save, np.eye(2))[:-1], {}, "cut short"),
        (written(np.save, np.eye(2)) * 2, {}, "more data follows"),
        (lzma.compress(b"0 1 1\n", preset=0)[:-4], {}, "cut short"),
        (bz2.compress(b"0 1 1\n")[:-9] + bytes(9), {}, "damaged"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_refusals(content, options, says):
    assert says in refusal(content, **options)


@pytest.mark.parametrize(("suffix", "module"), [("xz", lzma), ("bz2", bz2)])
def test_the_name_picks_the_compression(tmp_path, suffix, module):
    spinbp.save(load("0 1 2\n"), path := tmp_path / f"model.csv.{suffix}")
    assert module.decompress(path.read_bytes()) == b"# spinbp edges\n0,1,2.0\n# end\n"


@pytest.mark.parametrize("form", FORMS)
def test_damage_gives_a_model_or_a_clear_error(form):
    write, options = FORMS[form]
    rng, pieces = np.random.default_rng(0), [*b"\n \t,;\"'#%-.:e019(){}c\0\xff"]
    for seed in range(60):
        content = write(random_matrix(seed))
        content = bytearray(content.encode() if isinstance(content, str) else content)
        start = rng.integers(len(content))
        content[start : start + rng.integers(3)] = rng.choice(pieces, rng.integers(3)).tolist()
        try:
            model = load(bytes(content), **options)
        except spinbp.SpinBPError as error:
            assert "; " in str(error)
        else:
            assert all(np.isfinite(group.values).all() for group in model.groups)
