# Decoding the (7,4) Hamming code. A bit 0 is the spin +1, and a bit 1 is -1.
# The word 0110011 was sent, and noise flipped its fifth bit. `groundstate` finds the word that was
# sent; `marginals` says how sure each bit is.
name: Hamming decoding
couplings:  # parity checks: the product of the four spins must be +1, and a large J enforces it
  - [1, 3, 5, 7, 20]
  - [2, 3, 6, 7, 20]
  - [4, 5, 6, 7, 20]
# What arrived, 0110111. If a bit flips with chance p = 0.1, its field has size ln((1 - p) / p) / 2.
fields: {1: 1.0986, 2: -1.0986, 3: -1.0986, 4: 1.0986, 5: -1.0986, 6: -1.0986, 7: -1.0986}
