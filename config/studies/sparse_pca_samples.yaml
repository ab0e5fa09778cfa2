kind: low_rank
title: Sparse PCA of a covariance
description: >-
  There are half as many samples as dimensions, and their covariance has one strong direction with 5% of
  non-zero entries. How strong must it be to be found?
problem: {name: wishart, prior_u: gaussian, prior_v: {name: gauss_bernoulli, density: 0.05}, alpha: 0.5}
signal: [12, 17, 23, 25, 35, 42, 50]
p: 20000
matrix: implicit
init: [random, informed]
tolerance: 1e-6
seeds: 2
publication:
  signal: {start: 12, stop: 50, num: 39}
  p: 500000
  seeds: 8
