kind: sparse_block_model
title: Planted colouring with five colours
description: >-
  How many edges does it take to find a hidden colouring of a sparse graph? It is determined from a mean
  degree of 13.2, but belief propagation finds it only from 16, unless it starts from the truth.
groups: 5
colouring: true
degree: {start: 12.25, stop: 18.25, num: 13}
population: 1000
nodes: 5000
init: [random, informed]
publication:
  degree: {start: 12, stop: 18, num: 61}
  population: 25000
  nodes: 300000
  seeds: 8
