kind: low_rank
title: A planted sub-matrix
description: >-
  A block on 2% of the rows and columns has a raised mean. Row sums always give a hint of it, but when
  can its members be told?
problem: {name: submatrix, density: 0.02}
signal: [500, 680, 880, 940, 1200, 1400]
p: 50000
matrix: implicit
init: [random, informed]
tolerance: 1e-6
seeds: 2
publication:
  signal: {start: 500, stop: 1400, num: 37}
  p: 500000
  seeds: 8
