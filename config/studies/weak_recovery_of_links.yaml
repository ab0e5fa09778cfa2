kind: multi_index
title: When a first direction can be found
description: >-
  None of these labels is correlated with a field, so AMP learns nothing from a few samples. From how many
  does it find a first direction, and what does noise cost? For the parity of three, no number is enough.
link:
  - {file: ../models/standard_links.py, rule: squares, units: 1, label: $z_1^2$}
  - {name: product, units: 2, label: $z_1 z_2$}
  - {file: ../models/standard_links.py, rule: squares, units: 2, label: $z_1^2 + z_2^2$}
  - {name: product, units: 3, label: $z_1 z_2 z_3$}
  - {file: ../models/standard_links.py, rule: parity, units: 2, label: sign$(z_1 z_2)$}
  - {file: ../models/standard_links.py, rule: parity, units: 3, label: sign$(z_1 z_2 z_3)$}
noise_std: [0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2]
thresholds: onsets
publication:
  noise_std: {start: 0, stop: 2, num: 41}
