# Potts spins with the states 0, 1 and 2. A coupling adds -J when its spins are equal.
name: three-state Potts tree
potts: 3
couplings:
  - [0, 1, 1.0]
  - [0, 2, 0.6]
  - [1, 3, -1.5]  # below 0: these two prefer to differ
  - [1, 4, 0.8]
  - [2, 5, 1.1]
fields:  # a number per state
  0: [0.5, 0, 0]
  3: [0, 0.3, 0]
  5: [0, 0, 0.9]
