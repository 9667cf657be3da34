"""The cells of the matrix: a job on a kind of input, and the plainer cell that it is held against."""

import gzip
import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import spinbp
from benchmarks import documents, matching, rows, search, slices, studies
from benchmarks.decoding import BP_ON_ROWS, bp_on_rows
from benchmarks.dialects import DIALECTS, content_of
from benchmarks.kinds import BUILDERS, PLAIN, SPINS, WIDTHS, entries, model
from benchmarks.many_files import small_files
from benchmarks.measure import CACHE, SPINBP
from spinbp.ensembles.instances import LATTICES

FILES = CACHE / "matrix"
BETAS = np.linspace(0.1, 4, 8)
MAGNETIC = ["magnetization", "susceptibility", "overlap"]
BP = "--method bp --damping 0.2 --tolerance 1e-6 --max-iterations 100 --seed 0"
NOT_ISING = [kind for kind in BUILDERS if kind.startswith(("Potts", "mixed"))]

QUERIES = {
    "partition": spinbp.partition,
    "ground_state": spinbp.ground_state,
    "ground_state lowest=10": partial(spinbp.ground_state, lowest=10),
    "sweep": partial(spinbp.sweep, betas=BETAS),
    "sweep magnetic": partial(spinbp.sweep, betas=BETAS[:2], columns=MAGNETIC),
    "marginals pairs": partial(spinbp.marginals, pairs=True),
    "marginals correlate": lambda model: spinbp.marginals(model, correlate=model.labels[0]),
    "marginals messages bp": partial(spinbp.marginals, beta=0.5, messages=True, method="bp"),
    "sample": partial(spinbp.sample, count=20, seed=0),
    "info": spinbp.info,
}
SUFFIXES = {"edges": "txt", "yaml": "yaml", "json": "json", "uai": "uai", "npz": "npz"}
KINDS_IN_FORMAT = {
    "edges": [PLAIN, "named labels", "gapped labels", "3-body tree"],
    "yaml": [PLAIN, "named labels", "mixed states"],
    "json": [PLAIN, "named labels", "Potts 10", "mixed states", "half clamped"],
    "uai": ["mixed states"],
    "npz": [PLAIN, "named labels", "mixed states"],
}
ANSWERS = [
    "groundstate",
    "groundstate --lowest 3",
    "marginals",
    "marginals --pairs",
    "sample --count 10 --seed 0",
]
OPTIONS = {
    "partition": ["--temperature 0.001", "--field 0.1", "--fix FIRST=1", "--max-memory 1G", "--method bp"],
    "sweep-beta --steps 8": ["--log --per-spin --json", "--columns free_energy --format csv"],
    "marginals --json": ["--messages", "--correlate FIRST", "-o OUT.json"],
    "sample --count 10 --seed 0": ["-o OUT.npy"],
    "info": [],
}
GRAPHS = ["uniform-tree", "chain", "star", "cayley --degree 3", "ring", "regular --degree 3"]
GENERATED = ["tree", *GRAPHS, "tree --couplings pm", "tree --potts 3 --to npz", "tree --body 4", "tree --to npz"]
ENSEMBLES = ["erdos-renyi --degree 2.5", "erdos-renyi --degree 3 --body 3", "regular --degree 6", "sk", "--on"]
ENSEMBLES += ["grid --dilute 0.3", "tree --couplings pm:0.5,2"]
ANNEALER_OPTIONS = ["--time-per-sample 1e-5", "--ground-energy -99", "--workers 1 --max-time 9", "--algorithm search"]


class Cell(NamedTuple):
    name: str
    counterpart: str
    prepare: Callable
    """From a scale to the job, which is a function or a command line, and its size."""


def family(title, variants, prepare, counterpart=None):
    """One cell for each variant, held against the first."""
    for variant in variants:
        yield Cell(f"{title}: {variant}", counterpart or f"{title}: {variants[0]}", partial(prepare, variant))


def saved(kind, scale, form="npz"):
    path = FILES / f"{kind}-{scale}.{SUFFIXES[form]}"
    if not path.exists():
        spinbp.save(model(kind, scale), path)
    return path


def command(text, *arguments):
    return [SPINBP, *text.replace("OUT", str(FILES / "out")).split(), *arguments]


def query(call, kind, scale):
    return partial(call, model(kind, scale)), entries(kind, scale)


def many_betas(columns, _, scale):
    """Sized in the entries of a tree swept at BETAS."""
    small, betas = BUILDERS[PLAIN](10), np.linspace(0.1, 4, 2000 * scale)
    return partial(spinbp.sweep, small, betas, columns=columns), 56 * len(betas) / len(BETAS)


def load(form, kind, scale):
    return partial(spinbp.load, saved(kind, scale, form)), entries(kind, scale)


def load_dialect(dialect, scale):
    content, options, n_rows = content_of(dialect, scale)
    (path := FILES / "dialect").write_bytes(content)
    return partial(spinbp.load, path, **options), n_rows


def save(form, kind, scale):
    return partial(spinbp.save, model(kind, scale), FILES / f"out.{SUFFIXES[form]}"), entries(kind, scale)


def on_file(text, kind, scale):
    text = text.replace("FIRST", str(model(kind, scale).labels[0]))
    return command(text, saved(kind, scale)), entries(kind, scale)


def from_source(source, scale):
    """The plain tree, or as many numbers, by each way in."""
    text, size = saved(PLAIN, scale, "edges"), entries(PLAIN, scale)
    if source == "pipe":
        return ["sh", "-c", 'cat "$1" | "$0" partition', SPINBP, text], size
    if source == "gzip":
        (path := FILES / "packed.txt.gz").write_bytes(gzip.compress(text.read_bytes(), 1))
        return command("partition", path), size
    if source == "evidence file":
        (path := FILES / "evidence.yaml").write_text(json.dumps(dict.fromkeys(range(0, SPINS * scale, 2), 1)))
        return command("partition", text, "--evidence", path), size
    if source == "matrix":
        n = int((size / 3) ** 0.5)
        spinbp.save(BUILDERS[PLAIN](n), path := FILES / "dense.txt", format="matrix")
        return command("partition --input-format matrix", path), size
    kind = "mixed states" if source == "uai" else PLAIN
    return command("partition", saved(kind, scale, source)), entries(kind, scale)


def read_as(options, scale):
    """A bare edge list, whose meaning the options give."""
    couplings = model(PLAIN, scale).groups[0]
    np.savetxt(path := FILES / "bare.txt", np.column_stack([couplings.scopes, couplings.values]), "%d %d %.17g")
    return command(f"partition {options}", path), len(couplings.values) * (9 if "potts" in options else 4)


def generate(graph, scale):
    """Sized in spins, or in pairs of couplings where a spin has many."""
    n = SPINS * scale
    if graph == "--on":
        size = [saved(PLAIN, scale)]
    elif graph.startswith(LATTICES):
        size = ["--shape", f"100x{n // (1200 if graph == 'chimera' else 100)}"]
    else:
        size = ["--n", str(int((4 * n) ** 0.5) if graph == "sk" else n + 4)]
    return command(f"generate --fields normal --seed 0 {graph}", *size), n


def score(variant, scale):
    form, *options = variant.split()
    small, path = BUILDERS[PLAIN](100), FILES / f"samples.{form}"
    samples = spinbp.sample(small, count=2000 * scale, seed=0).samples
    np.save(path, samples) if form == "npy" else np.savetxt(path, samples, "%d", ",")
    spinbp.save(small, FILES / "scored.npz")
    return command("score --beta 1", FILES / "scored.npz", path, *options), samples.size


def score_annealer(options, scale):
    """Every sample is a ground state."""
    ring = spinbp.generate("ring", n=101, couplings=-1)
    np.savetxt(path := FILES / "reads.csv", spinbp.sample(ring, 50, 2000 * scale, seed=0).samples, "%d", ",")
    spinbp.save(ring, FILES / "ring.npz")
    return command(f"score {options}", FILES / "ring.npz", path), 101 * 2000 * scale


def dimod_sampler(kind, scale):
    from dimod import BinaryQuadraticModel

    couplings, fields = model(PLAIN, scale).groups
    bqm = BinaryQuadraticModel.from_numpy_vectors(fields.values, (*couplings.scopes.T, couplings.values), 0, "SPIN")
    beta = 1.0 if kind == "beta" else None
    return partial(spinbp.DimodSampler().sample, bqm, beta=beta, seed=0), bqm.num_variables


def average(graph, scale):
    size = "--shape 4x4" if graph == "grid" else "--n 16"
    text = f"average {graph} {size} --fields normal --samples {500 * scale} --steps 8 --workers 1 --seed 0"
    return command(text), 16 * 500 * scale


def bethe(options, scale):
    return command(f"bethe {options} --betas 0.3 --population {2000 * scale} --sweeps 100 --seed 0"), 200_000 * scale


def several(text, scale):
    return command(text, *small_files(20 * scale)), 20 * scale


def on_rows(text, option, scale):
    arguments, size = rows.arguments(option, FILES, scale)
    return command(text, *arguments), size


def density(kind, scale):
    """Sized in table entries times levels times primes, which grows as the cube of the spins."""
    n = round(120 * scale ** (1 / 3))
    size = {"shape": (n // 3, 3)} if kind == "grid" else {"n": n}
    small = spinbp.generate(kind, **size, couplings="pm", seed=0)
    return partial(spinbp.density, small), (16 if kind == "grid" else 4) * n * small.n_factors * n


def explain(options, scale):
    spinbp.save(BUILDERS[PLAIN](9 * scale), FILES / "explained.npz")
    return command(f"explain {options}", FILES / "explained.npz"), 9 * scale


def compiled(kind, scale):
    return partial(spinbp.partition, spinbp.compile(model(kind, scale))), entries(kind, scale)


def wide_grid(variant, scale):
    """No bond of a ±J grid is forced, so merging does not narrow it."""
    (beta, _, is_plus_minus), side = variant.partition(", "), 17 if scale == 1 else 20
    laws = {"couplings": "pm"} if is_plus_minus else {"fields": "normal"}
    grid = spinbp.generate("grid", shape=(side, side), seed=0, **laws)
    return partial(spinbp.partition, grid, float(beta)), side * 2**side


def bulky_chain(states, scale):
    """Past 2,048 states, a Potts tree under --method bp takes messages of q entries in place of tables of q^2."""
    chain = spinbp.generate("chain", n=1 + scale, potts=int(states.split()[0]), seed=0)
    return partial(spinbp.partition, chain, method="bp"), scale * chain.n_states[0] ** 2


def plot(text, scale):
    spinbp.save(BUILDERS[PLAIN](100 * scale), FILES / "drawn.npz")
    return command(text, FILES / "drawn.npz"), 600 * scale


def all_cells():
    for kind in BUILDERS:
        for title, call in QUERIES.items():
            if not (title == "sweep magnetic" and kind in NOT_ISING):
                yield from family(f"Python {title}", [kind], partial(query, call), f"Python {title}: {PLAIN}")
    yield from family("Python sweep", ["thousands of betas"], partial(many_betas, None), f"Python sweep: {PLAIN}")
    for form, kinds in KINDS_IN_FORMAT.items():
        yield from family(f"Python load {form}", kinds, partial(load, form))
        yield from family(f"Python save {form}", kinds, partial(save, form))
    yield from family("Python tables from", documents.FORMS, documents.chain_of_tables)
    yield from family("Python checks from", documents.CODES, documents.code)
    yield from family("Python observations from", documents.OBSERVATIONS, documents.observations)
    yield from family("Python field rows from", documents.FIELDS, documents.field_rows)
    yield from family("Python score", ["dimod sample set"], documents.sample_set)
    yield from family("Python ground_state by search", list(search.KINDS), search.cell)
    for answer in ANSWERS:
        for form in ("json", "csv", "table"):
            text = f"{answer} --format {form}"
            yield from family(f"spinbp {text}", [PLAIN, "named labels", "mixed states"], partial(on_file, text))
    for text, options in OPTIONS.items():
        yield from family(f"spinbp {text}", [PLAIN], partial(on_file, text))
        for option in options:
            plain, longer = f"spinbp {text}: {PLAIN}", f"{text} {option}"
            yield from family(f"spinbp {longer}", [PLAIN], partial(on_file, longer), plain)
    for text, options in rows.ON_ONE_CASE.items():
        for option in options:
            plain, longer = f"spinbp {text.replace('--json', '--format json')}: {PLAIN}", f"{text} {option}"
            yield from family(f"spinbp {longer}", [PLAIN], partial(on_file, longer), plain)
    for text in rows.QUESTIONS:
        title, plain = f"spinbp {text} on rows", f"spinbp marginals --format json: {PLAIN}"
        yield from family(title, ["--observations", "--field-rows"], partial(on_rows, text), plain)
    for text in ("partition", "groundstate", "sweep-beta --steps 2"):
        yield from family(f"spinbp {text} --method bp", list(WIDTHS), partial(on_file, f"{text} {BP}"))
    restarted = partial(on_file, f"partition {BP} --restarts 1")
    yield from family(
        "spinbp partition --method bp --restarts 1", ["ring"], restarted, "spinbp partition --method bp: ring"
    )
    yield from family("Python bp on rows", list(BP_ON_ROWS), bp_on_rows)
    yield from family("spinbp partition from", [*SUFFIXES, "matrix", "pipe", "gzip", "evidence file"], from_source)
    readings = ["--convention minus", "--convention plus", "--convention qubo", "--repeats sum", "--potts 3"]
    readings += ["--many-body", "--input-format edges", "--offset 1", "--negate"]
    yield from family("spinbp partition with", readings, read_as)
    yield from family("Python load", list(DIALECTS), load_dialect)
    for form in ("edges", "yaml", "json", "npz", "dimod", "uai --renumber", "edges --to-convention qubo"):
        text, plain = f"convert --to {form}", f"spinbp convert --to edges: {PLAIN}"
        yield from family(f"spinbp {text}", [PLAIN], partial(on_file, text), plain)
    for title in slices.QUERIES:
        yield from family(f"Python {title} of a dense graph", list(slices.WAYS), partial(slices.cell, title))
    yield from family("Python matching", list(matching.KINDS), matching.cell)
    yield from family("spinbp generate", [*GENERATED, *LATTICES, *ENSEMBLES], generate)
    yield from family("spinbp score", ["csv", "npy", "csv --independent --check"], score)
    yield from family("spinbp score of an annealer", ANNEALER_OPTIONS, score_annealer, "spinbp score: csv")
    yield from family("Python DimodSampler", ["ground states", "beta"], dimod_sampler)
    yield from family("spinbp average", ["tree", "chain", "tree --potts 3", "ring", "grid"], average)
    yield from family("Python average", list(studies.OPTIONS), studies.cell)
    lattices = ["--degree 3", "--degree 3 --workers 1", "--degree 6 --couplings pm --fields normal"]
    yield from family("spinbp bethe", lattices, bethe)
    questions = ["partition --json", "groundstate", "groundstate --format csv", "info", "groundstate --workers 2"]
    yield from family("spinbp on several files", questions, several)
    yield from family("Python density", ["tree", "chain", "grid"], density)
    yield from family("spinbp explain", ["--json", "--max-sum --json", "--format table"], explain)
    yield from family("Python partition, compiled", [PLAIN, "strip of width 4"], compiled, f"Python partition: {PLAIN}")
    yield from family(
        "Python partition of a wide grid at beta", ["1", "20", "50", "100", "200", "1e4", "1e4, ±J"], wide_grid
    )
    yield from family("Python partition by bp of a Potts chain", ["2000 states", "2100 states"], bulky_chain)
    drawings = ["sweep-beta --plot OUT.png", "groundstate --plot OUT.svg", "marginals --plot OUT.pdf"]
    yield from family("spinbp plot", drawings, plot)
