"""The Bayesian Interchange Format: a spin for each variable, and a table over its parents and then itself."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import numpy as np

from spinbp.arrays import Ints
from spinbp.errors import InputError, TooLargeError
from spinbp.formats.bif.blocks import blocks_of
from spinbp.formats.bif.tables import Tables
from spinbp.formats.bif.variables import Variables
from spinbp.formats.equal_rows import alike_rows, first_equal, members
from spinbp.formats.numbering import Place
from spinbp.formats.settings import FileSettings
from spinbp.formats.source import shown
from spinbp.labels import Label, as_names
from spinbp.limits import MAX_TABLE_AXES, MAX_TABLE_ENTRIES
from spinbp.model import Model
from spinbp.model.factors import Table


def read(text: bytes, settings: FileSettings) -> Model:
    declarations, probabilities = blocks_of(text.decode())
    variables = Variables(declarations)
    spins, owners = variables.families(probabilities)
    if not variables.labels:
        raise InputError("the network has no variables; copy the file again if it was cut short")
    sizes = np.bincount(owners, minlength=len(probabilities.heads))
    _check_families(spins, owners, sizes, probabilities.place)
    starts = sizes.cumsum() - sizes
    _check_children(spins[starts], probabilities.place)
    n_states = np.array(list(map(len, variables.alphabets)), dtype=float).take(variables.alphabet_of)
    if (is_past := np.multiply.reduceat(n_states[spins], starts).cumsum() > MAX_TABLE_ENTRIES).any():
        raise TooLargeError(
            f"{probabilities.place(int(is_past.argmax()))}: the tables are past the limit of {MAX_TABLE_ENTRIES} "
            "entries; use a smaller network"
        )
    tables, by_shape = Tables(probabilities), defaultdict(list)
    for blocks in members(sizes):
        scopes = spins.take(starts[blocks, None] + np.roll(np.arange(sizes[blocks[0]]), -1))
        alphabets = variables.alphabet_of.take(scopes)
        for alike in alike_rows(np.column_stack([tables.form_of[blocks], alphabets])):
            *parents, child = (variables.states[alphabet] for alphabet in alphabets[alike[0]])
            values = tables.read(blocks[alike], parents, len(child))
            by_shape[values.shape[1:]].append((blocks[alike], scopes[alike], values))
    if len(starts) < len(variables.labels):
        label = variables.labels[np.bincount(spins[starts], minlength=len(variables.labels)).argmin()]
        raise InputError(f"the variable {shown(label)} has no table; add one, or copy the file again")
    _check_acyclic(spins, spins[starts].take(owners), variables.labels)

    groups = []
    for parts in sorted(by_shape.values(), key=lambda parts: parts[0][0][0]):
        positions, scopes, values = map(np.concatenate, zip(*parts, strict=True))
        order = positions.argsort()
        groups.append(Table(scopes[order], values[order], as_weights=True, positions=positions[order]))
    alphabet_of = variables.alphabet_of if len(variables.alphabets) > 1 else None
    return Model(as_names(variables.labels), variables.alphabets, tuple(groups), alphabet_of, check=False)


def _check_families(spins: Ints, owners: Ints, sizes: Ints, place: Place) -> None:
    is_wrong = (sizes == 0) | (sizes > MAX_TABLE_AXES)
    if (first := first_equal(np.stack([spins, owners], axis=1, dtype=np.int32))) is not None:
        is_wrong[owners[first != np.arange(len(first))]] = True
    if is_wrong.any():
        where = place(int(is_wrong.argmax()))
        raise InputError(f"{where}: a table is over distinct variables, from 1 to the limit of {MAX_TABLE_AXES}")


def _check_children(children: Ints, place: Place) -> None:
    if (first := first_equal(children[:, None])) is not None:
        again = int((first != np.arange(len(first))).argmax())
        raise InputError(f"{place(again)}: the variable has a second table; keep one")


def _check_acyclic(spins: Ints, children: Ints, labels: list[Label]) -> None:
    """A cycle needs a parent that is declared after its child."""
    if (spins <= children).all():
        return
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for spin, child in zip(spins.tolist(), children.tolist(), strict=True):
        if spin != child:
            sorter.add(child, spin)
    try:
        sorter.prepare()
    except CycleError as error:
        raise InputError(f"the variable {shown(labels[error.args[1][0]])} is its own ancestor; cut the cycle") from None
