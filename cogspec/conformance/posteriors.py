"""Whole fits, from a spec through the core's own loop, against posteriors in closed form."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy import stats

from cogspec.conformance.chains import require_moments
from cogspec.conformance.outcome import Checks, require
from cogspec.data.binding import bind
from cogspec.inference.assessment import explain
from cogspec.inference.converge import Settings, converge
from cogspec.ir.evaluate import evaluate
from cogspec.passes.compiler import compile_model
from cogspec.passes.plan import Plan
from cogspec.plugin import Backend
from cogspec.spec.loader import load_text

type Moments = Mapping[str, tuple[float, float]]
"""The mean and sd of each node's first cell."""

_CONJUGATE = """
data: {values: {person: [1, 2, 3], y: [1.5, -0.5, 2.0], k: [9, 10, 10], events: [0, 3, 1]}}
plates: {person: {}}
nodes:
  mu: {dist: "Normal(0, sd=1)"}
  ability: {plates: [person], dist: "Normal(mu, sd=1)"}
  y: {plates: [person], dist: "Normal(ability, sd=1)", observed: true}
  theta: {dist: "Beta(0.5, 0.5)"}
  k: {plates: [person], dist: "Binomial(n=10, p=theta)", observed: true}
  rate: {dist: "Gamma(2, rate=1)"}
  events: {plates: [person], dist: "Poisson(rate)", observed: true}
"""
_CONJUGATE_MOMENTS = {
    "mu": (0.6, math.sqrt(0.4)),
    "ability": (1.05, math.sqrt(0.6)),
    "theta": (stats.beta.mean(29.5, 1.5), stats.beta.std(29.5, 1.5)),
    "rate": (6 / 4, math.sqrt(6) / 4),
}

_SWITCH = """
data: {values: {y: 1.5}}
nodes:
  z: {dist: "Bernoulli(0.3)"}
  x: {dist: "Normal(0, sd=1)"}
  y: {dist: "Normal(x + 2 * z, sd=1)", observed: true}
"""
_CHANCE = 1 / (1 + 0.7 / 0.3 * math.exp((0.5**2 - 1.5**2) / 4))
_X_MOMENTS = {"x": (0.75 - _CHANCE, math.sqrt(0.5 + _CHANCE * (1 - _CHANCE)))}


def _check_fit(backend: Backend, spec: str, plan: Plan, expected: Moments) -> None:
    compiled = compile_model(bind(load_text(spec), ()), plan)
    run = converge(compiled, backend, Settings(draws=1500), lambda _: None)
    require(run.assessment.converged, f"the chains did not converge: {explain(run.assessment, len(run.trace))}")
    inputs = compiled.program.inputs(run.trace.columns, run.setup.tuning)
    for name, moments in expected.items():
        draws = evaluate(compiled.program.values[name], inputs, run.log_density.size)[0]
        require_moments(name, np.reshape(draws, run.log_density.shape), *moments)


def checks(backend: Backend) -> Checks:
    fit = partial(_check_fit, backend)
    yield "conjugate models and a hierarchy", partial(fit, _CONJUGATE, Plan(), _CONJUGATE_MOMENTS)
    yield "a summed-out node", partial(fit, _SWITCH, Plan(), _X_MOMENTS)
    yield "a held node", partial(fit, _SWITCH, Plan(sum_out=False), _X_MOMENTS)
