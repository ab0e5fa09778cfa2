kind: gd_dynamics
title: Many passes over a soft committee's samples
description: >-
  Two erf units descend on a fixed set, with momentum. With few samples they stay alike, and the
  training loss falls far below the test error. With more, each finds one of the teacher's units.
activation: erf
teacher_units: 2
noise_std: 0.1
alpha: [0.5, 1, 2, 3, 4, 6, 14]
learning_rate: {expr: 2.5 / (1 + sqrt(alpha)) ** 2}
momentum: 0.86
ridge: 0.02
steps: 80
init_overlap: 0.029  # what random weights of this length have by chance: 0.5 / sqrt(p)
init_norm: 0.25
samples: {expr: "2 ** (12 + round(1.6 * log(max(alpha, 1))))"}  # few, to be quick
repeats: 2
p: 300
seeds: 3
publication:
  alpha: [0.3, 0.5, 0.7, 1, 1.4, 2, 3, 4, 5, 6, 8, 10, 14, 20]
  ridge: [0.01, 0.02, 0.04, 0.08]
  steps: 300
  samples: 262144
  repeats: 8
  init_overlap: 0.0079
  p: 4000
  seeds: 8
