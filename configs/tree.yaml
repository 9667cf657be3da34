# Five Ising spins, H = - sum J s s - sum h s.
#
#   a       d
#    \     /
#     c - e
#    /
#   b
name: tree with fields
spins: [a, b, c, d, e]
couplings:  # spin, spin, J: above 0 aligns them, below 0 opposes them
  - [a, c, 1.0]
  - [b, c, 0.5]
  - [c, e, -0.8]
  - [d, e, 1.2]
fields: {a: 0.9, b: -0.7, d: 0.3}
