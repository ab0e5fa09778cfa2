# Study files as released versions read them. values.json holds what those computed from each.
glm_theory: {kind: glm_theory, prior: binary, channel: {name: sign, flip: 0.05}, alpha: [1, 2]}
glm_theory_sparse:
  {kind: glm_theory, prior: {name: gauss_bernoulli, density: 0.3}, channel: abs, alpha: [0.5, 0.7]}
glm_amp_dense:
  {kind: glm_amp, prior: binary, channel: sign, alpha: 1, p: 200, seeds: 2, max_iter: 8, matrix: dense}
glm_amp_implicit:
  kind: glm_amp
  prior: {name: gauss_bernoulli, density: 0.3}
  channel: {name: linear, noise_var: 0.1}
  alpha: 1
  p: 200
  seeds: 2
  max_iter: 8
  matrix: implicit
glm_erm: {kind: glm_erm, loss: logistic, ridge: 0.1, alpha: 2, p: 40, seeds: 2}
glm_erm_power_law: {kind: glm_erm, inputs: {name: power_law, exponent: 1, dimension: 40}, loss: square, ridge: 0.1, alpha: 2, p: 40, seeds: 2}
glm_erm_features:
  {kind: glm_erm, inputs: {name: random_features, width: 2}, loss: square, ridge: 0.1, alpha: 2, p: 40, seeds: 2}
committee_theory: {kind: committee_theory, prior: binary, hidden_units: 2, alpha: [1, 1.8]}
committee_large_k: {kind: committee_large_k, alpha_per_unit: [5, 10]}
committee_amp:
  {kind: committee_amp, prior: gaussian, hidden_units: 2, alpha: 1, p: 100, seeds: 2, max_iter: 8, test_samples: 1000}
rademacher_theory: {kind: rademacher_theory, weights: binary, alpha: [0.5, 2]}
rademacher_empirical: {kind: rademacher_empirical, weights: [binary, spherical], alpha: 4, p: 8, seeds: 3}
sgd_asymptotic:
  {kind: sgd_asymptotic, activation: erf, teacher_units: 2, learning_rate: 0.3, noise_std: 0.1}
sgd_dynamics:
  kind: sgd_dynamics
  activation: erf
  teacher_units: 2
  surplus_units: 1
  learning_rate: 0.5
  noise_std: 0.1
  time: [1, 5]
  p: 100
  seeds: 2
sgd_dynamics_digits:
  {kind: sgd_dynamics, activation: erf, teacher_units: 2, learning_rate: 0.5, inputs: digits, time: [1, 5], seeds: 2}
sgd_plateau: {kind: sgd_plateau, teacher_units: 2, learning_rate_times_units: 1}
sk_amp: {kind: sk_amp, beta: 0.8, field: 1, spins: 100, seeds: 2, max_iter: 10}
glm_amp_spectrum:
  kind: glm_amp
  prior: gaussian
  channel: {name: linear, noise_var: 0.1}
  spectrum: orthogonal
  alpha: 2
  p: 100
  seeds: 2
glm_amp_complex:
  {kind: glm_amp, prior: gaussian, channel: {name: linear, noise_var: 0.1}, field: complex, alpha: 2, p: 60, seeds: 2}
glm_amp_own_rule:
  {kind: glm_amp, prior: gaussian, channel: {file: shifted.py, rule: shifted}, alpha: 2, p: 200, seeds: 2}
glm_erm_lasso:
  kind: glm_erm
  prior: {name: gauss_bernoulli, density: 0.3}
  channel: {name: linear, noise_var: 0.1}
  loss: square
  l1: 0.3
  alpha: 2
  p: 40
  seeds: 2
glm_mismatch:
  kind: glm_mismatch
  prior: {name: gauss_bernoulli, density: 0.3}
  channel: {name: linear, noise_var: 0.05}
  student: {prior: {name: gauss_bernoulli, density: 0.2}}
  alpha: [0.6, 1]
gd_dynamics:
  {kind: gd_dynamics, loss: logistic, channel: sign, alpha: 2, learning_rate: 0.3, ridge: 0.1, steps: 3, batch_fraction: 0.5, p: 100, seeds: 2}
ldpc: {kind: ldpc, bit_degree: 3, check_degree: 6, errors: erasure, noise: 0.5, bits: 600, seeds: 2}
low_rank: {kind: low_rank, problem: {name: wigner, prior: gaussian}, signal: 4, p: 200, seeds: 2}
multi_index:
  {kind: multi_index, link: {name: committee, activation: erf, units: 1}, noise_std: 0.3, alpha: 3, p: 60, seeds: 2}
sparse_block_model:
  {kind: sparse_block_model, groups: 2, theta: 0.7, degree: 6, population: 500, nodes: 1000, seeds: 2}
