"""The suite in NumPyro. Each model takes the arrays of `prepare.py`."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.nn import log_sigmoid, log_softmax, logsumexp, sigmoid, softmax
from jax.ops import segment_sum
from jax.scipy.special import ndtr, ndtri
from numpyro import deterministic, factor, sample


def _many(name, law, size):
    return sample(name, law.expand([size]))


def _sd(name, precision_name, shape=(), floor=0.0):
    """The book's Gamma(0.001, 0.001) precision. NumPyro has no truncated Gamma, so the density is a factor."""
    precision = sample(precision_name, dist.ImproperUniform(dist.constraints.greater_than(floor), shape, ()))
    factor(f"{precision_name}_prior", dist.Gamma(0.001, 0.001).log_prob(precision))
    return deterministic(name, precision**-0.5)


def _noncentred(name, mean, sd, size):
    return deterministic(name, mean + sd * _many(f"{name}_raw", dist.Normal(), size))


def rate(k, n):
    sample("k", dist.Binomial(n, sample("theta", dist.Beta(1, 1))), obs=k)


def retention_hier(S, who, t, k, n, first_loss, **_):
    """Without the bound on beta, transitions diverge where theta reaches 1 although an item was forgotten."""
    groups = {
        name: dist.TruncatedNormal(
            sample(f"mu_{name}", dist.Uniform()), _sd(f"sigma_{name}", f"lambda_{name}", floor=0.001), low=0, high=1
        )
        for name in ("alpha", "beta")
    }
    alpha = _many("alpha", groups["alpha"], S)
    most = 1 - jnp.exp(-alpha * first_loss)
    beta = deterministic("beta", most * _many("share", dist.Uniform(), S))
    factor("beta_prior", groups["beta"].log_prob(beta) + jnp.log(most))
    theta = jnp.exp(-alpha[who - 1] * t) + beta[who - 1]
    sample("k", dist.Binomial(n, jnp.minimum(1 - 1e-12, theta)), obs=k)


def sdt_hier(N, G, group, hits, alarms, signal, noise, **_):
    def effect(name):
        mu, sigma = _many(f"mu_{name}", dist.Normal(0, 1000**0.5), G), _sd(f"sigma_{name}", f"lambda_{name}", (G,))
        return _noncentred(name, mu[group - 1], sigma[group - 1], N)

    d, c = effect("d"), effect("c")
    sample("hits", dist.Binomial(signal, ndtr(d / 2 - c)), obs=hits)
    sample("alarms", dist.Binomial(noise, ndtr(-d / 2 - c)), obs=alarms)


def exams_individual(N, k, n):
    """The truncated Normal is non-centred through its quantile function."""
    mu, sigma = sample("mu", dist.Uniform(0.5, 1)), _sd("sigma", "precision", floor=0.001)
    low, high = ndtr(-mu / sigma), ndtr((1 - mu) / sigma)
    phi = deterministic("phi", mu + sigma * ndtri(low + (high - low) * _many("share", dist.Uniform(), N)))
    factor("k", jnp.logaddexp(dist.Binomial(n, phi).log_prob(k), dist.Binomial(n, 0.5).log_prob(k)))


def change_point(N, y):
    mu = _many("mu", dist.Normal(0, 1000**0.5), 2)
    before, after = dist.Normal(mu[:, None], _sd("sigma", "precision")).log_prob(y)
    factor("y", after.sum() + logsumexp(jnp.cumsum(before - after) - (before - after)))


def zeelenberg(S, neither, both, n):
    sigma_phi, sigma_alpha = sample("sigma_phi", dist.Uniform(0, 10)), sample("sigma_alpha", dist.Uniform(0, 10))
    phi = _noncentred("phi", sample("mu_phi", dist.HalfNormal(1)), sigma_phi, S)
    alpha = _noncentred("alpha", sample("delta", dist.HalfNormal(1)) * sigma_alpha, sigma_alpha, S)
    sample("neither", dist.Binomial(n, ndtr(phi)), obs=neither)
    sample("both", dist.Binomial(n, ndtr(phi + alpha)), obs=both)


def knower_level(S, who, question, given, power, **_):
    raw, v = _many("raw", dist.Uniform(), 15), sample("v", dist.Uniform(1, 1000))
    by_level = log_softmax(jnp.log(raw) + power * jnp.log(v))[:, question - 1, given - 1]
    factor("given", logsumexp(segment_sum(by_level.T, who - 1, S), axis=1))


def simple(S, W, who, width, gap, k, n, **_):
    c, s, t = (_many(name, dist.Uniform(0, top), S)[who - 1, None] for name, top in (("c", 100), ("s", 100), ("t", 1)))
    listed = np.arange(W) < width[:, None]
    theta = (listed * sigmoid(s * (softmax(-c * gap, where=listed) - t))).sum(axis=1)
    sample("k", dist.Binomial(n, jnp.minimum(1 - 1e-12, theta)), obs=k)


def wald_hier(S, who, rt, fastest, **_):
    def group(name, most_mean, most_sd):
        mu, sigma = sample(f"mu_{name}", dist.Uniform(0, most_mean)), sample(f"sigma_{name}", dist.Uniform(0, most_sd))
        return dist.TruncatedNormal(mu, sigma, low=0)

    v, a = _many("v", group("v", 10, 5), S)[who - 1], _many("a", group("a", 10, 5), S)[who - 1]
    ter = sample("ter", dist.Uniform(0, fastest))
    factor("ter_prior", group("ter", 1, 1).log_prob(ter))
    x = rt - ter[who - 1]
    factor("rt", jnp.log(a) - 1.5 * jnp.log(x) - (a - v * x) ** 2 / (2 * x))


def psycho_hier(S, who, x, y, **_):
    mu_alpha, sigma_alpha = sample("mu_alpha", dist.Normal(0, 50)), sample("sigma_alpha", dist.Uniform(0, 50))
    mu_beta, sigma_beta = sample("mu_beta", dist.HalfNormal(100)), sample("sigma_beta", dist.Uniform(0, 100))
    alpha = _many("alpha", dist.Normal(mu_alpha, sigma_alpha), S)
    beta = _many("beta", dist.TruncatedNormal(mu_beta, sigma_beta, low=0), S)
    sample("y", dist.Bernoulli(logits=(x - alpha[who - 1]) / beta[who - 1]), obs=y)


def _scaled(suffix, S, who, x):
    alpha, beta = _many(f"alpha{suffix}", dist.Normal(0, 50), S), _many(f"beta{suffix}", dist.HalfNormal(100), S)
    return (x - alpha[who - 1]) / beta[who - 1]


def psycho_contaminant(S, who, x, y, **_):
    phi, psi = _many("phi", dist.Uniform(), S)[who - 1], _many("psi", dist.Uniform(), S)[who - 1]
    sample("y", dist.Bernoulli(phi * psi + (1 - phi) * sigmoid(_scaled("", S, who, x))), obs=y)


def _mix(S, who, if_one, if_zero):
    phi = sample("phi", dist.Uniform())
    one, zero = segment_sum(if_one, who - 1, S), segment_sum(if_zero, who - 1, S)
    factor("y", jnp.logaddexp(jnp.log(phi) + one, jnp.log1p(-phi) + zero))


def psycho_mixture(S, who, x, y, **_):
    sign = 2 * y - 1
    cauchy = jnp.log(0.5 + jnp.arctan(sign * _scaled("_c", S, who, x)) / np.pi)
    _mix(S, who, cauchy, log_sigmoid(sign * _scaled("_l", S, who, x)))


def large_mixture(N, S, who, x, y, **_):
    group = dist.Normal(sample("mu", dist.HalfNormal(2)), sample("sigma", dist.HalfNormal(1)))
    weighs = dist.Bernoulli(logits=_many("sensitivity", group, S)[who - 1] * x).log_prob(y)
    _mix(S, who, weighs, np.full(N, np.log(0.5)))


def large_irt(S, J, who, item, y, **_):
    group = dist.Normal(sample("mu_difficulty", dist.Normal(0, 2)), sample("sigma_difficulty", dist.HalfNormal(2)))
    ability, difficulty = _many("ability", dist.Normal(), S), _many("difficulty", group, J)
    discrimination = _many("discrimination", dist.LogNormal(0, sample("sigma_discrimination", dist.HalfNormal(1))), J)
    sample("y", dist.Bernoulli(logits=discrimination[item - 1] * (ability[who - 1] - difficulty[item - 1])), obs=y)
