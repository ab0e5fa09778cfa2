"""Every low-rank problem, with random priors at any scale, from both starts.

An instance differs from the theory in four ways, and each is allowed `SIGMAS` standard errors:
its factors' moments shift its effective signal; its error is a mean over few rows; the data leave the
scale between two factors to the priors; and they leave the rotation between sources to the priors.
"""

import math

import numpy as np
from campaign.agreement import STRONGEST_SIGNAL, Run, any_scale, log_uniform, solved

from spinodal import priors, problems
from spinodal.low_rank.theory import LowRankTheory
from spinodal.models.problems.problem import Groups

KIND = "low_rank"
MODELS = 120

SIGMAS = 4
MARGIN = 1.4  # the least ratio between a signal and a threshold
SIGN_EVIDENCE = (
    30  # nats, below which not even the best estimator is sure of a skewed factor's sign
)
DRAWS = 20_000


def random_prior(rng, *, centred=False):
    variance = any_scale(rng)
    length = math.sqrt(variance)
    count = rng.integers(2, 5)
    weights = rng.dirichlet(np.full(count, 4.0))
    values = length * np.cumsum(rng.uniform(0.5, 1.5, count))
    values -= weights @ values
    if not centred and rng.random() < 0.4:
        values += length * rng.uniform(-1, 1)
    levels = length * (np.arange(count + 1) - count / 2)
    choices = [
        priors.Gaussian(var=variance),
        priors.Binary(),
        priors.GaussBernoulli(density=log_uniform(rng, 0.1, 0.6), var=variance),
        priors.Laplace(scale=length),
        priors.Discrete(values=tuple(levels), probabilities=(1 / levels.size,) * levels.size),
        priors.Discrete(values=tuple(values), probabilities=tuple(weights)),
        priors.Mixture(
            probabilities=tuple(weights),
            means=tuple(values),
            variances=tuple(variance * rng.uniform(0, 0.1, count)),
        ),
    ]
    if not centred:
        choices += [
            priors.Gaussian(mean=length * rng.uniform(-2, 2), var=variance),
            priors.Binary(p_plus=rng.uniform(0.6, 0.9)),
            priors.Exponential(mean=length),
        ]
    return choices[rng.integers(len(choices))]


def random_problem(rng):
    """Return a problem, and the keys that size its instances."""
    alpha = log_uniform(rng, 0.3, 3)
    groups = round(log_uniform(rng, 2, 20))
    large = {"p": 6000, "matrix": "implicit"}
    either = large if rng.random() < 0.5 else {"p": 1500}
    match rng.integers(7):
        case 0:
            return problems.Wigner(prior=random_prior(rng)), either
        case 1:
            u, v = random_prior(rng), random_prior(rng)
            return problems.Wishart(prior_u=u, prior_v=v, alpha=alpha), either
        case 2:
            return problems.Submatrix(density=log_uniform(rng, 0.02, 0.5)), large | {"p": 20_000}
        case 3:
            return problems.BlockModel(groups=groups), {"p": 2500, "matrix": "implicit"}
        case 4:
            return problems.Clustering(groups=groups, alpha=alpha), {"p": 1500}
        case 5:
            prior = random_prior(rng, centred=True)
            return problems.Sources(prior=prior, count=rng.integers(1, 6), alpha=alpha), {"p": 1500}
    sizes = {"p": 1500, "max_entries": 500_000}
    return problems.Tensor(prior=random_prior(rng), order=rng.integers(2, 5)), sizes


class Rows:
    """What the finite size of one factor does, from a sample of its law."""

    def __init__(self, law, count, rank):
        self.law = law
        self.count = count
        self.rng = np.random.default_rng(0)
        if isinstance(law, Groups):
            self.rho = 1
            self.reach = 2  # the squared error of a wrong group
            self.norm_error = 1 / math.sqrt(count)
            self.mean_error = 0
            return
        self.x = law.sample(self.rng, DRAWS)
        self.rho = law.second_moment()
        self.reach = 4 * law.scales()[1]
        self.norm_error = np.std(self.x**2) / self.rho / math.sqrt(count * rank)
        mean, variance = law.moments()
        self.mean_error = (
            math.sqrt(variance / count) / abs(mean) if mean**2 > 1e-20 * variance else 0
        )

    def sign_evidence(self, snr):
        if isinstance(self.law, Groups) or self.law.is_symmetric():
            return 0
        field = snr * self.x + math.sqrt(snr) * self.rng.standard_normal(DRAWS)
        right, mirrored = (self.law.posterior(snr, each)[0] for each in (field, -field))
        return self.count * np.mean(right - mirrored) + 1e-300

    def angle_variance(self, snr, mse):
        """One over Fisher's information on the angle between two sources."""
        if isinstance(self.law, Groups | priors.Gaussian) or snr == 0:
            return 0
        excess = (self.rho * snr + 1) * (1 - snr * mse) - 1
        pinned = 1 / max(2 * self.count * excess, 1e-9)
        return pinned if self.law.continuous_fraction() else min(pinned, 1 / (1 + snr * self.rho))


def allowed_error(theory, signal, estimator, sizes):
    """Return the finite-size error of `mse`, or None if the instance may lie across a threshold."""
    spike, p = theory.spike, sizes["p"]
    v = Rows(spike.v, p, spike.rank)
    u = spike.u and Rows(spike.u, spike.rows(p), spike.rank)
    sought = u if spike.sought == "u" else v
    if u:
        relative = math.hypot(u.norm_error, v.norm_error, 1 / math.sqrt(min(u.count, p)))
    else:
        start = (spike.order - 2) * 2 * v.mean_error
        relative = math.hypot(spike.order * v.norm_error, 1 / math.sqrt(p), start)
    if spike.fraction:  # the bias of an index that is in a finite number of entries
        weights = (1 + p * v.norm_error**2) ** (spike.order - 1)
        relative += weights * p / (spike.order * sizes["max_entries"])
    shift = math.exp(SIGMAS * relative)
    thresholds = [theory.thresholds["signal_stability"]]
    thresholds += [
        at for each in theory.transitions for at in (each.alpha_amp, each.alpha_spinodal)
    ]
    if any(1 / max(shift, MARGIN) < at / signal < max(shift, MARGIN) for at in thresholds):
        return None

    solution = theory.solve([signal, signal / shift, signal * shift])
    mse, *shifted = solution.mse[:, estimator]
    if u:
        snr_u = signal * solution.overlap_v[0, estimator]
        snr_v = signal * spike.alpha * solution.overlap_u[0, estimator]
        sign = u.sign_evidence(snr_u) + v.sign_evidence(snr_v)
    else:
        snr_v = signal * solution.overlap[0, estimator] ** (spike.order - 1)
        sign = v.sign_evidence(snr_v) if spike.order % 2 == 0 else 0
    if snr_v > 0 and sign and sign < SIGN_EVIDENCE:
        return None

    snr = snr_u if sought is u else snr_v
    # One row's squared error is at most that of a wrong value, and that of the noise in its field.
    reach = min(sought.reach, 30 / snr) if snr else sought.reach
    allowed = max(abs(each - mse) for each in shifted)
    allowed += SIGMAS * math.sqrt(mse * reach / sought.count)
    allowed += (
        2
        * sought.reach
        / sought.count
        * (mse * sought.count > 1e-4 * sought.reach > 0)
        * (isinstance(sought.law, Groups) or not sought.law.continuous_fraction())
    )
    if u and all(
        not isinstance(law, Groups) and law.continuous_fraction() for law in (spike.u, spike.v)
    ):
        allowed += sought.rho * (SIGMAS * min(u.norm_error, v.norm_error) / 2) ** 2 * spike.rank
    if spike.rank > 1:
        allowed += sought.rho * SIGMAS * spike.rank * sought.angle_variance(snr, mse)
    return allowed + 1e-12 * sought.rho


def threshold_of(theory):
    """Return AMP's threshold; or else that of the best estimator; or else where half is learnt."""
    curve = theory.fixed_points()
    half = curve.signal[np.argmax(curve.overlap > (curve.overlap[0] + theory.second_moment) / 2)]
    known = (theory.thresholds["signal_amp"], theory.thresholds["signal_it"], half)
    return next(each for each in known if 0 < each < math.inf)


def trial(rng):
    runs = []
    while not runs:
        problem, sizes = random_problem(rng)
        theory = LowRankTheory(problem)
        threshold = threshold_of(theory)
        points = [
            ("random", "amp", log_uniform(rng, 0.3, 4)),
            ("random", "amp", log_uniform(rng, 4, STRONGEST_SIGNAL)),
            ("informed", "informed", log_uniform(rng, 0.3, STRONGEST_SIGNAL)),
        ]
        for init, estimator, ratio in points:
            signal = ratio * threshold
            allowed = allowed_error(theory, signal, 1 if init == "random" else 2, sizes)
            if allowed is None:
                continue
            study = {"kind": KIND, "problem": problem, "signal": signal, "init": init, **sizes}
            store = solved(study).sel(estimator=estimator)
            status = store.sim_status.item() if store.status == "ok" else store.status.item()
            runs.append(Run(study, status, store.sim_mse.item(), store.mse.item(), allowed))
    return runs
