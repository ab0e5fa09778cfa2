kind: multi_index
title: The best student of a soft committee
description: >-
  A teacher adds up two erf units and some noise. How low can any student's error be, and from how many
  samples can it tell the two units apart?
link: {name: committee, activation: erf, units: 2}
noise_std: 0.1
alpha: [0.3, 0.5, 0.7, 1, 1.25, 1.555, 2, 2.4, 3, 4, 6, 10, 20]
p: 300
tolerance: 1e-5
max_iter: 500
seeds: 3
publication:
  alpha: {start: 0.3, stop: 100, num: 40, scale: log}
  p: 4000
  seeds: 8
