kind: glm_amp
title: G-VAMP for phase retrieval, from a spectral start
description: >-
  Does G-VAMP reach the error that its state evolution predicts? The matrices are products of fast
  transforms, and are never stored.
prior: gaussian
channel: modulus
spectrum: [gaussian, orthogonal]
field: [real, complex]
init: spectral
alpha: [0.75, 1.25, 1.75, 2.5, 3.25]
p: 4096
matrix: implicit
tolerance: 1e-6
max_iter: 200
seeds: 3
publication:
  alpha: {start: 0.125, stop: 3.5, num: 28}
  p: 65536
  tolerance: 1e-8
  max_iter: 1000
  seeds: 16
