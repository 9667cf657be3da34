"""Answers about many instances: disorder averages and the infinite Bethe lattice."""
