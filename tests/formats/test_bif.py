import contextlib
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spinbp
from tests.formats.helpers import damaged, damages, load, refusal, terms

NETWORK = """network lawn {
}
variable rain { type discrete [ 2 ] { yes, no }; }
variable wet { type discrete [ 3 ] { <5, 5-12, 12+ }; }
probability ( wet | rain ) {
  (no) 0.75, 0.25, 0;
  (yes) 0.1, 0.2, 0.7;
}
probability ( rain ) { table 0.25, 0.75; }
"""
JAVABAYES = """// Bayesian network
network "lawn" { //2 variables
  property "note = {a; b} // c" ;
}
/* two
   lines */
variable "rain" { type discrete[2] { "yes" "no" }; property position = (1, 2) ; }
variable "wet" { property x = 1; type discrete[3] { "<5" "5-12" "12+" }; }
probability ( "wet" "rain" ) { table .1 .75 .2 .25 7e-1 0 ; }
probability ( "rain" ) { table 0.25 0.75 ; };
"""


@pytest.mark.parametrize("text", [NETWORK, JAVABAYES, NETWORK.replace("(no)", "default"), " ".join(NETWORK.split())])
def test_spellings_of_one_network(text):
    model = load(text)
    assert terms(model) == [("rain", "wet", [[0.1, 0.2, 0.7], [0.75, 0.25, 0]]), ("rain", [0.25, 0.75])]
    assert model.alphabets == (("yes", "no"), ("<5", "5-12", "12+"))


@pytest.mark.parametrize("seed", range(10))
def test_a_random_network_has_its_joint_distribution(seed):
    rng = np.random.default_rng(seed)
    sizes, blocks, order = rng.integers(1, 4, 5), [], rng.permutation(5)
    states = np.indices(sizes).reshape(5, -1)
    joint = np.ones(states.shape[1])
    for rank, child in enumerate(order):
        parents = rng.permutation(order[:rank])[: rng.integers(4)]
        table = rng.dirichlet(np.ones(sizes[child]), sizes[parents])
        joint *= table[*states[[*parents, child]]]
        rows = [
            f"({', '.join(f'state {state}' for state in given)}) {str(table[given].tolist())[1:-1]};"
            for given in itertools.product(*map(range, sizes[parents]))
        ]
        whole = f"table {str(np.moveaxis(table, -1, 0).ravel().tolist())[1:-1]};"
        body = " ".join(rng.permutation(rows)) if len(parents) and rng.random() < 0.5 else whole
        blocks.append(f"probability (v{child} | {', '.join(f'v{parent}' for parent in parents)}) {{ {body} }}")
    for spin, size in enumerate(sizes):
        names = ", ".join(f"state {state}" for state in range(size))
        blocks.insert(spin, f"variable v{spin} {{ type discrete [{size}] {{ {names} }}; }}")
    model = load("\n".join(blocks))
    assert np.exp(-model.energy_of_indices(states.T)) == pytest.approx(joint)
    assert [model.groups[group].scopes[row, -1] for group, row in zip(*model.factor_order(), strict=True)] == [*order]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("  (no) 0.75, 0.25, 0;\n", "", "line 5: the table has no row for (no)"),
        ("(no)", "(yes)", "repeats a row"),
        ("(no)", "(maybe)", "'maybe' is no state"),
        ("0.1, 0.2, 0.7", "0,1 0,2 0,7", "expected 3 probabilities"),
        ("0.25, 0;", "0.5, -0.25;", "expected 3 probabilities"),
        ("[ 3 ]", "[ 2 ]", "line 4: expected 2 states"),
        ("yes, no }", "no, no }", "listed twice"),
        ("variable wet", "variable rain", "declared twice"),
        ("| rain", "| snow", "'snow' is not declared"),
        ("( rain ) { table 0.25, 0.75", "( rain | wet ) { default 0.25, 0.75", "own ancestor"),
        ("| rain", "| rain, rain", "line 5: a table is over distinct variables"),
        ("( rain ) {", "( ) {", "line 9: a table is over distinct variables"),
        ("( rain ) {", "( wet ) {", "line 9: the variable has a second table"),
        ("probability ( rain ) { table 0.25, 0.75; }", "", "'rain' has no table"),
        ("(no) 0.75, 0.25, 0;\n  (yes)", "table 0.75, 0.25, 0,", "child running slowest"),
    ],
)
def test_refusals(old, new, says):
    assert says in refusal(NETWORK.replace(old, new))


@pytest.mark.parametrize(
    ("head", "body", "says"),
    [
        ("c | b", "(0) 1 0; (1) 0 1 0;", "expected 2 probabilities in '0 1 0'"),
        ("c | b", "(0) 1 0; (1) 2 -1;", "expected 2 probabilities in '2 -1'"),
        ("c d", "(0) 1 0; (1) 0 1;", "the variable 'd' is not declared"),
    ],
)
def test_a_fault_among_tables_of_one_form_has_its_own_line(head, body, says):
    text = "".join(f"variable {name} {{ type discrete [2] {{0, 1}}; }}\n" for name in "abc")
    text += "probability (a) { table 1 0; }\nprobability (b | a) { (0) 1 0; (1) 0 1; }\n"
    assert f"line 6: {says}" in refusal(f"{text}probability ({head}) {{ {body} }}")


def test_a_copy_cut_anywhere_is_refused():
    for length in range(len(NETWORK) - 1):
        assert refusal(NETWORK[:length], format="bif")


@settings(max_examples=150)
@given(st.sampled_from([NETWORK, JAVABAYES]), damages)
def test_damage_gives_a_model_or_a_clear_error(text, damage):
    with contextlib.suppress(spinbp.SpinBPError):
        assert all(
            np.isfinite(group.values).all() for group in load(damaged(text.encode(), damage), format="bif").groups
        )
