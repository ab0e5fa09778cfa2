kind: sk_amp
title: Three iterations on the Sherrington-Kirkpatrick model
description: >-
  Naive mean field, TAP and AMP differ in one term. Which of them follows state evolution, and which
  converges, as the temperature falls through the de Almeida-Thouless line?
beta: [0.8, 1.2, 3]
field: 0.5
spins: 1000
seeds: 4
max_iter: 2500
publication:
  spins: 20000
  seeds: 64
  max_iter: 300
