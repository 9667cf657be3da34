# A pump is sound or worn, and each day we only hear it.
# At beta = 1, `partition` gives the log-likelihood of what was heard, `groundstate` the likeliest
# history (Viterbi), and `marginals` the chance of wear on each day (forward-backward).
name: worn pump
spins:
  mon: [sound, worn]
  tue: [sound, worn]
  wed: [sound, worn]
  noise_mon: [hum, whine, knock]
  noise_tue: [hum, whine, knock]
  noise_wed: [hum, whine, knock]
factors:
  - {spins: [mon], weights: [0.9, 0.1]}
  # From one day to the next. Weight 0 forbids: a pump does not mend itself.
  - {spins: [mon, tue], weights: &ageing [[0.8, 0.2], [0, 1]]}
  - {spins: [tue, wed], weights: *ageing}
  # What each condition sounds like.
  - {spins: [mon, noise_mon], weights: &noise [[0.75, 0.2, 0.05], [0.15, 0.35, 0.5]]}
  - {spins: [tue, noise_tue], weights: *noise}
  - {spins: [wed, noise_wed], weights: *noise}
evidence: {noise_mon: hum, noise_tue: whine, noise_wed: knock}
