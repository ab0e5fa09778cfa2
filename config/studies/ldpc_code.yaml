kind: ldpc
title: The regular (3, 6) code under bit flips
description: >-
  How much noise can a code of rate 1/2 correct? Belief propagation stops at 8.4% of flipped bits, the
  best decoder of this code at 10.0%, and the best code at Shannon's 11.0%.
bit_degree: 3
check_degree: 6
errors: flip
noise: {start: 0.07, stop: 0.115, num: 19}
bits: 20000
init: [random, informed]
seeds: 2
publication:
  noise: {start: 0.07, stop: 0.115, num: 91}
  bins: 500
  bits: 1000000
  seeds: 8
