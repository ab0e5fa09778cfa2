kind: low_rank
title: Sparse PCA of a symmetric matrix
description: >-
  A spike with 10% of non-zero entries is hidden in noise. From which signal can it be found at all, and
  does knowing that it is sparse let AMP find it sooner than PCA?
problem: {name: wigner, prior: {name: gauss_bernoulli, density: 0.1}}
signal: [40, 55, 72, 80, 88, 125, 150, 175]
p: 20000
matrix: implicit
init: [random, informed]
tolerance: 1e-6
seeds: 2
publication:
  signal: {start: 40, stop: 180, num: 36}
  p: 500000
  seeds: 8
