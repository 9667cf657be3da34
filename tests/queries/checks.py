"""What counts as right: an answer may differ from the truth by rounding, and by nothing else."""

import numpy as np
from numpy.testing import assert_allclose

ROUNDING = 2e-15
TINY = 1e-290
"""Near here floats run out of digits."""


def energy_error(description):
    return ROUNDING * description.scale + 1e-15


def relative_error(description, beta):
    """Of a Boltzmann weight, in which beta magnifies the rounding of an energy."""
    return 1e-12 + beta * energy_error(description)


def assert_column(name, found, truth):
    """Compare a column of a sweep, at one beta, with the oracle's `Boltzmann`."""
    description, beta = truth.description, truth.beta
    n_spins, relative = len(description.states), relative_error(description, beta)
    log_z_error = 1e-14 * n_spins + beta * energy_error(description)
    # As floats, tied energies are apart by their rounding. In the cold even that must not show.
    tie_variance = (beta * energy_error(description)) ** 2 if beta < 1e4 else 0
    rtol, atol = {
        "log_z": (0, log_z_error),
        "free_energy": (0, log_z_error / (beta or 1)),
        "energy": (0, 4 * energy_error(description)),
        "entropy": (relative, TINY),
        "heat_capacity": (relative, TINY + tie_variance),
        "magnetization": (0, n_spins * relative),
        "susceptibility": (relative, TINY),
        "overlap": (0, n_spins * relative),
    }[name]
    assert_allclose(found, getattr(truth, name), rtol, atol, err_msg=f"{name} at beta = {beta}")
    if name in ("entropy", "heat_capacity", "susceptibility", "overlap"):
        assert found >= 0, name


def recomputed_energies(enumeration, states):
    """The oracle's energy of each row of state names. A state that is not allowed raises KeyError."""
    return np.array([enumeration.energy_of[enumeration.description.indices(state)] for state in states])
