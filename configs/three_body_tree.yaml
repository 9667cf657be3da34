# Couplings of three spins, each adding -J s s s. No two share more than one spin, and they close no loop.
name: three-body tree
couplings:
  - [0, 1, 2, 1.0]
  - [2, 3, 4, -0.7]
  - [2, 5, 6, 0.4]
  - [4, 7, 8, 1.3]
fields: 0.25  # the same on every spin
