kind: glm_amp
title: AMP for sparse phase retrieval
description: With 40% of non-zero entries, how many magnitudes does AMP need on drawn instances?
prior: {name: gauss_bernoulli, density: 0.4}
channel: abs
alpha: [0.2, 0.35, 0.6, 1.1, 1.25]
p: 5000
matrix: implicit
tolerance: 1e-8
max_iter: 150
seeds: 3
publication:
  alpha: {start: 0.1, stop: 1.3, num: 25}
  p: 100000
  max_iter: 500
  seeds: 16
