kind: sgd_asymptotic
title: On digits, surplus erf units cost less from a random start
description: >-
  The error grows linearly with the surplus units only if they start at zero. From random weights they
  pair up, and add far less than the first-order law says.
activation: erf
teacher_units: 2
surplus_units: [0, 1, 2, 3, 4, 6]
learning_rate: 0.1
noise_std: 0.3
init: [solution, random]
burn_in: 10000  # pairs of units never come to rest
inputs: digits
seeds: 3
publication:
  surplus_units: [0, 1, 2, 3, 4, 5, 6, 7, 8]
  burn_in: 1e5
  duration: 1e4
  seeds: 128
