# Ten Ising spins on a random tree, with Gaussian couplings and no fields.
# The keys of `random` are the options of `spinbp generate`. Another seed is another instance.
name: random tree of 10 spins
random: {graph: tree, n: 10, couplings: normal, fields: 0, seed: 0}
