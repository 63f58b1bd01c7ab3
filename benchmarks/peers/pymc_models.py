"""The suite in PyMC. Each model takes the arrays of `prepare.py`, and is called inside a `pm.Model`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from pymc.math import invprobit, probit


def _sd(name, precision_name, shape=(), floor=0.0):
    """The book's Gamma(0.001, 0.001) precision. A fixed floor changes only a constant, so a transform imposes it."""
    precision = pm.Gamma(precision_name, 0.001, 0.001, shape=shape, default_transform=Interval(floor, None))
    return pm.Deterministic(name, precision**-0.5)


def _noncentred(name, mean, sd, size):
    return pm.Deterministic(name, mean + sd * pm.Normal(f"{name}_raw", shape=size))


def _by_subject(values, who, shape):
    return pt.zeros(shape)[who - 1].inc(values)


def rate(k, n):
    pm.Binomial("k", n, pm.Beta("theta", 1, 1), observed=k)


def retention_hier(S, who, t, k, n, first_loss, **_):
    """Without the bound on beta, transitions diverge where theta reaches 1 although an item was forgotten."""

    def group(name):
        sigma = _sd(f"sigma_{name}", f"lambda_{name}", floor=0.001)
        return {"mu": pm.Uniform(f"mu_{name}"), "sigma": sigma, "lower": 0, "upper": 1}

    alpha = pm.TruncatedNormal("alpha", **group("alpha"), shape=S)
    most = 1 - pt.exp(-alpha * first_loss)
    beta = pm.Deterministic("beta", most * pm.Uniform("share", shape=S))
    pm.Potential("beta_prior", pm.logp(pm.TruncatedNormal.dist(**group("beta")), beta) + pt.log(most))
    pm.Binomial("k", n, pt.minimum(1 - 1e-12, pt.exp(-alpha[who - 1] * t) + beta[who - 1]), observed=k)


def sdt_hier(N, G, group, hits, alarms, signal, noise, **_):
    def effect(name):
        mu, sigma = pm.Normal(f"mu_{name}", 0, tau=0.001, shape=G), _sd(f"sigma_{name}", f"lambda_{name}", G)
        return _noncentred(name, mu[group - 1], sigma[group - 1], N)

    d, c = effect("d"), effect("c")
    pm.Binomial("hits", signal, invprobit(d / 2 - c), observed=hits)
    pm.Binomial("alarms", noise, invprobit(-d / 2 - c), observed=alarms)


def exams_individual(N, k, n):
    """The truncated Normal is non-centred through its quantile function."""
    mu, sigma = pm.Uniform("mu", 0.5, 1), _sd("sigma", "precision", floor=0.001)
    low, high = invprobit(-mu / sigma), invprobit((1 - mu) / sigma)
    phi = pm.Deterministic("phi", mu + sigma * probit(low + (high - low) * pm.Uniform("share", shape=N)))
    pm.Potential("k", pt.logaddexp(pm.logp(pm.Binomial.dist(n, phi), k), pm.logp(pm.Binomial.dist(n, 0.5), k)))


def change_point(N, y):
    mu, sigma = pm.Normal("mu", 0, tau=0.001, shape=2), _sd("sigma", "precision")
    before, after = (pm.logp(pm.Normal.dist(mu[segment], sigma), y) for segment in (0, 1))
    pm.Potential("y", after.sum() + pt.logsumexp(pt.cumsum(before - after) - (before - after)))


def zeelenberg(S, neither, both, n):
    sigma_phi, sigma_alpha = pm.Uniform("sigma_phi", 0, 10), pm.Uniform("sigma_alpha", 0, 10)
    phi = _noncentred("phi", pm.HalfNormal("mu_phi", 1), sigma_phi, S)
    alpha = _noncentred("alpha", pm.HalfNormal("delta", 1) * sigma_alpha, sigma_alpha, S)
    pm.Binomial("neither", n, invprobit(phi), observed=neither)
    pm.Binomial("both", n, invprobit(phi + alpha), observed=both)


def knower_level(S, who, question, given, power, **_):
    raw, v = pm.Uniform("raw", shape=15), pm.Uniform("v", 1, 1000)
    table = pt.special.log_softmax(pt.log(raw) + power * pt.log(v), axis=-1).reshape((6, -1)).T
    pm.Potential("given", pt.logsumexp(_by_subject(table[15 * (question - 1) + given - 1], who, (S, 6)), axis=1))


def simple(S, W, who, width, gap, k, n, **_):
    c, s, t = (pm.Uniform(name, 0, top, shape=S)[who - 1][:, None] for name, top in (("c", 100), ("s", 100), ("t", 1)))
    listed = np.arange(W) < width[:, None]
    eta = listed * pt.exp(-c * gap)
    theta = (listed * pt.sigmoid(s * (eta / eta.sum(axis=1, keepdims=True) - t))).sum(axis=1)
    pm.Binomial("k", n, pt.minimum(1 - 1e-12, theta), observed=k)


def wald_hier(S, who, rt, fastest, **_):
    def subjects(name, most_mean, most_sd, **more):
        mu, sigma = pm.Uniform(f"mu_{name}", 0, most_mean), pm.Uniform(f"sigma_{name}", 0, most_sd)
        return pm.TruncatedNormal(name, mu, sigma, lower=0, shape=S, **more)[who - 1]

    v, a = subjects("v", 10, 5), subjects("a", 10, 5)
    x = rt - subjects("ter", 1, 1, default_transform=Interval(bounds_fn=lambda *_: (0, pt.as_tensor(fastest))))
    pm.Potential("rt", pt.log(a) - 1.5 * pt.log(x) - (a - v * x) ** 2 / (2 * x))


def psycho_hier(S, who, x, y, **_):
    alpha = pm.Normal("alpha", pm.Normal("mu_alpha", 0, 50), pm.Uniform("sigma_alpha", 0, 50), shape=S)
    beta = pm.TruncatedNormal("beta", pm.HalfNormal("mu_beta", 100), pm.Uniform("sigma_beta", 0, 100), lower=0, shape=S)
    pm.Bernoulli("y", logit_p=(x - alpha[who - 1]) / beta[who - 1], observed=y)


def _scaled(suffix, S, who, x):
    alpha, beta = pm.Normal(f"alpha{suffix}", 0, 50, shape=S), pm.HalfNormal(f"beta{suffix}", 100, shape=S)
    return (x - alpha[who - 1]) / beta[who - 1]


def psycho_contaminant(S, who, x, y, **_):
    phi, psi = pm.Uniform("phi", shape=S)[who - 1], pm.Uniform("psi", shape=S)[who - 1]
    pm.Bernoulli("y", phi * psi + (1 - phi) * pt.sigmoid(_scaled("", S, who, x)), observed=y)


def _mix(S, who, if_one, if_zero):
    phi, one, zero = pm.Uniform("phi"), _by_subject(if_one, who, S), _by_subject(if_zero, who, S)
    pm.Potential("y", pt.logaddexp(pt.log(phi) + one, pt.log1p(-phi) + zero))


def psycho_mixture(S, who, x, y, **_):
    sign = 2 * y - 1
    cauchy = pt.log(0.5 + pt.arctan(sign * _scaled("_c", S, who, x)) / np.pi)
    _mix(S, who, cauchy, -pt.softplus(-sign * _scaled("_l", S, who, x)))


def large_mixture(N, S, who, x, y, **_):
    sensitivity = pm.Normal("sensitivity", pm.HalfNormal("mu", 2), pm.HalfNormal("sigma", 1), shape=S)
    _mix(S, who, -pt.softplus((1 - 2 * y) * x * sensitivity[who - 1]), np.full(N, np.log(0.5)))


def large_irt(S, J, who, item, y, **_):
    ability = pm.Normal("ability", shape=S)
    difficulty = pm.Normal(
        "difficulty", pm.Normal("mu_difficulty", 0, 2), pm.HalfNormal("sigma_difficulty", 2), shape=J
    )
    discrimination = pm.LogNormal("discrimination", 0, pm.HalfNormal("sigma_discrimination", 1), shape=J)
    pm.Bernoulli("y", logit_p=discrimination[item - 1] * (ability[who - 1] - difficulty[item - 1]), observed=y)
