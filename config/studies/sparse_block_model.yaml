kind: sparse_block_model
title: Two communities in a sparse graph
description: >-
  With two groups there is no hard phase. Belief propagation detects them as soon as anything can, at the
  Kesten-Stigum degree, and is optimal from there on.
groups: 2
theta: 0.7
degree: {start: 1, stop: 5, num: 17}
population: 1000
nodes: 10000
seeds: 2
publication:
  degree: {start: 1, stop: 5, num: 81}
  population: 25000
  nodes: 1000000
  seeds: 8
