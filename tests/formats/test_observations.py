import contextlib
import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spinbp
from spinbp.formats.field_rows import read_field_rows
from spinbp.formats.observations import read_observations
from tests.allocations import peak_bytes
from tests.formats.helpers import load

BASES = load("spins: {x: [A, C, G], y: [A, C, G], s: [-1, 1]}")
POTTS = spinbp.generate("chain", n=3, potts=3, seed=0)
CHAIN = spinbp.generate("chain", n=4, seed=0)
FIELDS = np.array([[0.5, -1.25, 0, 2], [1, 2, -3, 0.25]])


def added(read, source, model):
    """The energies (row, spin, state) that the rows add."""
    source = source.encode() if isinstance(source, str) else source
    blocks = []
    for block in read(io.BytesIO(source) if isinstance(source, bytes) else source, model):
        blocks.append(np.zeros((block.n_rows, model.n_spins, model.n_states.max())))
        for spins, energies in block.terms:
            blocks[-1][:, spins, : len(energies)] += energies.T
    return np.concatenate(blocks)


def allowed(source, model=BASES):
    """For each row, the names of the states that each spin may have."""
    return [
        " ".join(
            "".join(map(str, np.compress(row[spin, :q] == 0, model.states_of(spin))))
            for spin, q in enumerate(model.n_states)
        )
        for row in added(read_observations, source, model)
    ]


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        "s,x\n1,A\n,\n-1,C|G\n",
        "x s\nA\t+1\n? ?\n\n# last\nG|C  -1.0",
        '\ufeffsep=;\r\nSites of run 3;;\r\n;;\r\n;"X";s;\r\n0; A ;1;\r\n1;?;;\r\n2;C | G;\u22121;\r\n',
        gzip.compress(b"# x,s\nA,1\n?,?\nC|G,-1\n"),
        {"x": ["A", None, ["C", "G"]], "s": [1, "?", -1]},
        {"x": np.array(["A", "", "C|G"]), "s": np.array([1, np.nan, -1])},
        {"x": ("A", np.nan, {"C", "G"}), "s": np.ma.array([1, 1, -1], mask=[0, 1, 0])},
    ],
    ids=lambda _: "",
)
def test_every_form_gives_the_same_observations(source):
    assert allowed(source) == ["A ACG 1", "ACG ACG -11", "CG ACG -1"]


def test_data_frames():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"y": ["G", None], "s": pandas.array([None, -1], dtype="Int64")})
    assert allowed(frame) == allowed(frame.convert_dtypes()) == allowed(frame.to_csv()) == ["ACG G -11", "ACG ACG -1"]
    frame = pandas.DataFrame(FIELDS)[[2, 0, 3, 1]]
    for source in (frame, frame.to_csv(), frame.to_csv(index=False, sep=";", decimal=",")):
        assert added(read_field_rows, source, CHAIN)[..., 0].tolist() == FIELDS.tolist()


def test_a_blank_line_is_a_cell_in_a_single_column():
    assert allowed("1\n0\n\n2\n\n", POTTS) == ["012 0 012", "012 012 012", "012 2 012"]


def test_whole_numbers_in_columns_are_a_table_even_if_they_could_be_uai_evidence():
    assert allowed("1 2\n0 1\n1 1\n", POTTS) == ["012 0 1", "012 1 1"]


def test_uai_evidence_of_several_samples():
    assert allowed("2\n0\n1 0 1\n", POTTS) == ["012 012 012", "1 012 012"]
    assert allowed("2 0 1 2 1\n", POTTS) == allowed("2\n0 1\n2 1\n", POTTS) == ["1 012 1"]


@pytest.mark.parametrize(
    ("last", "says"),
    [
        ("1 3 0", "line 32: an observed variable must be a whole number from 0 to 2, not '3'"),
        ("1 0\n3", "line 33: the index of its state must be a whole number from 0 to 2, not '3'"),
        ("1 0 1.0", "line 32: the index of its state must be a whole number from 0 to 2, not '1.0'"),
        ("9" * 19, "line 32: the number of observed variables must be a whole number, not '999"),
        ("2 0 1\n0 2", "line 33: no state has variable 0 at two values"),
        ("2 0 1\n\n", "line 32: the file ends before an observed variable"),
        ("", "line 31: the file ends before the number of observed variables"),
        ("0\nx", "line 33: numbers follow the last sample"),
    ],
)
def test_a_fault_in_a_later_block_of_uai_evidence_has_its_line(last, says, monkeypatch):
    monkeypatch.setattr("spinbp.formats.observations.ENERGIES_PER_BLOCK", 60)
    monkeypatch.setattr("spinbp.formats.columnar.text._CHUNK", 50)
    with pytest.raises(spinbp.InputError, match=says):
        allowed("31\n" + "2 0 1 2 0\n" * 30 + last, POTTS)


@pytest.mark.parametrize("seed", range(3))
def test_random_observations_survive_every_route_across_blocks(seed, monkeypatch):
    monkeypatch.setattr("spinbp.formats.observations.masks.ENERGIES_PER_BLOCK", 60)
    monkeypatch.setattr("spinbp.formats.observations.ENERGIES_PER_BLOCK", 60)
    monkeypatch.setattr("spinbp.formats.columnar.text._CHUNK", 50)
    states = np.random.default_rng(seed).integers(-1, 3, size=(50, 3))
    expected = [" ".join(map(str, row)).replace("-1", "012") for row in states]
    cells = np.where(states < 0, "?", states.astype("U1"))
    text = "0,1,2\n" + "".join(",".join(row) + "\n" for row in cells)
    pairs = [[f"{spin} {state}" for spin, state in enumerate(row) if state >= 0] for row in states]
    uai = "50\n" + "".join(f"{len(row)} {' '.join(row)}\n" for row in pairs)
    for source in (text, uai, dict(enumerate(cells.T)), dict(enumerate(np.where(states < 0, np.nan, states).T))):
        assert allowed(source, POTTS) == expected
    assert allowed(dict(enumerate(abs(states).T.astype("u1"))), POTTS) == [
        " ".join(map(str, row)) for row in abs(states)
    ]


@pytest.mark.parametrize(
    ("source", "model", "says"),
    [
        ("x,y\n", BASES, "no rows"),
        ("x,y\nA,C\n\nA,U\nT,A\n", BASES, "line 4: spin y has no state 'U'"),
        ("x,y\n#N/A,C\n", BASES, "line 2: spin x has no state '#N/A'"),
        ("x,y\nA\n", BASES, "line 2: the row has 1 cells"),
        ("x,y\nA,C,G\n", BASES, "line 2: the row has 3 cells"),
        ('x,y\nA,"C\nA,C\n', BASES, "not CSV"),
        ("x,wolf\nA,C\n", BASES, "line 1: the column 'wolf' is no spin"),
        ("x,x\nA,C\n", BASES, "comes twice"),
        ("a,b\n0,1\n1,1\n", POTTS, "line 1: the column 'a' is no spin"),
        ("2\n1 0 1\n1 0 3\n", POTTS, "line 3: the index of its state must be a whole number from 0 to 2"),
        ("3\n1 0 1\n1 0 2\n", POTTS, "ends before"),
        ({"x": ["A"], "y": []}, BASES, "from 0 to 1 rows"),
        ({"x": "A"}, BASES, "not a flat list"),
        ({"s": np.array([1, 0])}, BASES, "row 2: spin s has no state 0"),
        (np.zeros((2, 3)), POTTS, "mapping of labels"),
    ],
    ids=lambda _: "",
)
def test_bad_observations_are_named_with_their_place(source, model, says):
    with pytest.raises(spinbp.InputError, match=says):
        allowed(source, model)


@pytest.mark.parametrize(
    "source",
    [
        FIELDS,
        FIELDS.tolist(),
        npy(FIELDS.astype(">f4")),
        npy(np.asfortranarray(FIELDS)),
        ".5 -1.25 0 2\n1 2 -3 .25",
        "0,1,2,3\n.5,-1.25,0,2\n1,2,-3,.25",
        "id,3,0,1,2,note\n7,2,.5,-1.25,0,first\n8,.25,1,2,-3,",
    ],
    ids=lambda _: "",
)
def test_every_form_gives_the_same_fields(source):
    assert added(read_field_rows, source, CHAIN).tolist() == np.stack([FIELDS, -FIELDS], axis=-1).tolist()


@pytest.mark.parametrize("convention", ["minus", "plus"])
def test_field_rows_have_the_sign_of_a_uniform_field(convention):
    model = load("0 1 0\n", convention=convention)
    ((energies, _),) = added(read_field_rows, [[0.5, 0.5]], model)
    assert (2 * energies).tolist() == model.with_field(0.5).energy([[-1, -1], [1, 1]]).tolist()


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("", "no rows"),
        ("1 2 2 4\n1 2 x 4\n", "line 2: the value 'x'"),
        ("1 2 2 4\n1 2 4\n", "line 2: the row has 3 values"),
        ("1,2,3,4\n.5,0,0,0\n", "line 1 numbers the columns"),
        ("0,1,2,3,beta\n1,1,1,1,2\n", "'beta' is no spin"),
        (FIELDS.T, "needs 4 columns"),
        (FIELDS * [[1], [np.inf]], "row 2, spin 0"),
        (FIELDS * 1j, "real numbers"),
    ],
    ids=lambda _: "",
)
def test_bad_fields_are_named_with_their_place(source, says):
    with pytest.raises(spinbp.InputError, match=says):
        added(read_field_rows, source, CHAIN)


@pytest.mark.parametrize(("read", "row"), [(read_observations, b"1,-1,?,1\n"), (read_field_rows, b"1.5,-1,0,1\n")])
def test_memory_does_not_grow_with_the_rows(read, row, monkeypatch):
    monkeypatch.setattr("spinbp.formats.observations.masks.ENERGIES_PER_BLOCK", 1000)
    monkeypatch.setattr("spinbp.formats.field_rows.ENERGIES_PER_BLOCK", 1000)
    monkeypatch.setattr("spinbp.formats.columnar.text._CHUNK", 2000)
    peaks, counted = [], []
    for count in (2000, 10_000):
        stream = io.BytesIO(b"0,1,2,3\n" + row * count)
        peaks.append(peak_bytes(lambda stream=stream: counted.append(sum(rows.n_rows for rows in read(stream, CHAIN)))))
    assert counted == [2000, 10_000]
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("read", [read_observations, read_field_rows])
@settings(max_examples=100, derandomize=True)
@given(
    st.sampled_from([b',0,"1",2,3\n' + b"0,1,-1,1,1\n" * 2, b"2\n1 0 1\n2 1 1 3 0\n", npy(FIELDS)]),
    st.integers(0, 200),
    st.integers(0, 5),
    st.binary(max_size=3) | st.text('",;#|?\n\t 019-.e', max_size=4).map(str.encode),
)
def test_damage_gives_rows_or_a_message(read, content, place, cut, junk):
    place %= len(content)
    with contextlib.suppress(spinbp.SpinBPError):
        assert not np.isnan(added(read, content[:place] + junk + content[place + cut :], CHAIN)).any()
