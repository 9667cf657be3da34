"""Limits on input, each far above real use. docs/formats.md lists them."""

MAX_SPINS = 100_000_000
MAX_STATES = 100_000
MAX_MAGNITUDE = 1e100
"""Of a coupling, a field, a finite energy or beta: their products and sums then stay finite."""
