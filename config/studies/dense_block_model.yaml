kind: low_rank
title: Fifteen communities in a dense graph
description: >-
  With five groups or more, communities can be found in principle before the graph's spectrum shows
  them. Can AMP find them there?
problem: {name: block_model, groups: 15}
signal: [0.4, 0.55, 0.74, 0.8, 1.3, 1.6]
p: 2000
init: [random, informed]
tolerance: 1e-5
publication:
  signal: {start: 0.4, stop: 1.6, num: 25}
  p: 20000
  seeds: 8
