# An Edwards-Anderson spin glass: couplings of +1 or -1 on a square grid.
# Its loops are frustrated, so every state leaves some couplings unsatisfied. It is still solved exactly.
name: 8x8 spin glass
random: {graph: grid, shape: 8x8, couplings: pm, seed: 1}
