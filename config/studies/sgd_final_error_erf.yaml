kind: sgd_asymptotic
title: Final error of SGD with erf units
description: >-
  How far does the law $\eta \sigma^2 (L + M / \sqrt{3}) / (2 \pi)$ hold? It describes surplus units that sit
  at zero, at a small learning rate. With two or more of them that point is unstable, and
  in the long run they pair up and cost next to nothing.
activation: erf
teacher_units: 2
surplus_units: [0, 1, 2, 4, 6]
learning_rate: [0.025, 0.05, 0.1, 0.2]
noise_std: [0.01, 0.03, 0.1]
burn_in: {expr: 100 / learning_rate}  # the law is that of the fixed point, which longer runs leave
p: 128
publication:
  surplus_units: [0, 1, 2, 3, 4, 5, 6]
  learning_rate: [0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2]
  noise_std: [0.003, 0.01, 0.03, 0.1, 0.3]
  p: 784
  seeds: 16
