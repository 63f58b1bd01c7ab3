"""Distributions over a plate, conditional ones, and expressions whose gradients are easy to get wrong."""

import math
from itertools import product

import numpy as np
import pytest
from oracle_checks import BACKENDS, THOROUGH, Trial, assert_close, dataset_of
from scipy import special, stats

PLATES = """
plates:
  person: {size: 3}
  kind: {labels: [a, b, c]}
  twin: {same_as: kind}
  cut: {size: 2}
"""
GRID = "person: [1, 1, 1, 2, 2, 2, 3, 3, 3], kind: [a, b, c, a, b, c, a, b, c]"
RAGGED = """
plates:
  person: {size: 3}
  part: {within: person}
  twin: {same_as: part}
"""
RAGGED_ROWS = "person: [1, 1, 2, 2, 2, 2, 3], part: [1, 2, 1, 2, 3, 4, 1]"

SPECS = {
    "categorical spellings": f"""{PLATES}
data: {{values: {{person: [1, 2, 3], y: [c, a, b], v: [b, null, a]}}}}
nodes:
  w: {{plates: [kind], dist: 'Dirichlet(0.7, over=kind)'}}
  u: {{plates: [person, kind], dist: 'Normal(0, sd=3)'}}
  c: {{plates: [cut], dist: 'Normal(0, sd=2)', ordered: cut}}
  e: {{plates: [person], dist: 'Normal(0, sd=1)'}}
  by_p: {{plates: [person], dist: 'Categorical(w, over=kind)', observed: y}}
  by_logits: {{plates: [person], dist: 'Categorical(logits=u, over=kind)', observed: y}}
  by_cuts: {{plates: [person], dist: 'Categorical(cumulative=logistic(c - e), over=kind)', observed: v}}
  by_nothing: {{plates: [person], dist: Categorical(over=kind), observed: y}}
  child: {{plates: [person], dist: 'Normal(u[by_cuts], sd=1)', observed: person}}
""",
    "multinomial": f"""{PLATES}
data: {{values: {{{GRID}, k: [3, 0, 2, 0, 0, 5, 1, 1, 3], m: [3, 0, 2, null, null, null, 1, 0, 4]}}}}
nodes:
  a: {{plates: [kind], dist: 'Gamma(2, rate=1)'}}
  p: {{plates: [person, kind], dist: 'Dirichlet(a, over=kind)'}}
  k: {{plates: [person, kind], dist: 'Multinomial(p=p, over=kind)', observed: true}}
  q: {{plates: [person, kind], deterministic: 'normalize(p * (kind != "b"), over=kind)'}}
  m: {{plates: [person, kind], dist: 'Multinomial(p=q, n=5, over=kind)', observed: true}}
  hidden: {{plates: [kind], dist: 'Multinomial(p=normalize(a, over=kind), n=4, over=kind)'}}
  order: {{plates: [person, kind], dist: Permutation(over=kind)}}
  y: {{plates: [person, kind], dist: 'Normal(a * hidden - order, sd=2)', observed: k}}
  share: {{plates: [person, kind], dist: 'Dirichlet(a, over=kind)', observed: (k + 1) / 8}}
""",
    "multivariate normal": f"""{PLATES}
data: {{values: {{{GRID}, y: [0.3, -1, 2, null, 0.5, null, null, null, null]}}}}
nodes:
  eta: {{dist: 'Gamma(2, rate=1)'}}
  R: {{plates: [kind, twin], dist: 'LKJ(eta, over=[kind, twin])'}}
  mu: {{plates: [kind], dist: 'Normal(0, sd=1)'}}
  s: {{plates: [kind], dist: HalfCauchy(1)}}
  r: {{dist: 'Uniform(-0.4, 1)'}}
  S: {{plates: [kind, twin], deterministic: 'R * s * s[twin] + (kind == twin)'}}
  effect: {{plates: [person, kind], dist: 'MvNormal(mu, sd=s, corr=R, over=kind)'}}
  y: {{plates: [person, kind], dist: 'MvNormal(effect, cov=S, over=kind)', observed: true}}
  v: {{plates: [person, kind], dist: 'MvNormal(0, sd=2, corr=r, over=kind)', observed: y}}
""",
    "ragged vectors": f"""{RAGGED}
data: {{values: {{{RAGGED_ROWS}, y: [0.3, -1, 2, null, 0.5, 1, 0], k: [1, 2, 0, 3, 1, 1, 4]}}}}
nodes:
  R: {{plates: [part, twin], dist: 'LKJ(2, over=[part, twin])'}}
  p: {{plates: [part], dist: 'Dirichlet(1.5, over=part)'}}
  m: {{plates: [person], dist: 'Normal(0, sd=1)'}}
  c: {{plates: [part], dist: 'Normal(m, sd=1)', ordered: part}}
  y: {{plates: [part], dist: 'MvNormal(c, sd=1 + p, corr=R, over=part)', observed: true}}
  k: {{plates: [part], dist: 'Multinomial(p=p, over=part)', observed: true}}
  z: {{plates: [person], dist: 'Categorical(p, over=part)'}}
  v: {{plates: [person], dist: 'Normal(c[z] + z, sd=1)', observed: person}}
""",
    "ordered": f"""{PLATES}
data: {{values: {{{GRID}, y: [0.3, -1, 2, 1, 0.5, 1, 0, 0, 3]}}}}
nodes:
  m: {{plates: [person], dist: 'Normal(0, sd=1)'}}
  a: {{plates: [person, kind], dist: 'Normal(m, sd=2)', ordered: kind, truncated: {{lower: m - 1}}}}
  b: {{plates: [kind], dist: 'Beta(2, 3)', ordered: kind}}
  c: {{plates: [person, kind], dist: 'Uniform(m - 1, 4)', ordered: kind}}
  d: {{plates: [kind], dist: 'Exponential(rate=2)', ordered: kind}}
  y: {{plates: [person, kind], dist: 'Normal(a + b * c, sd=d)', observed: true}}
""",
    "mixtures of vectors": f"""{PLATES}
data: {{values: {{{GRID}, y: [0.3, -1, 2, 1, null, 1, 0, 0, 3], k: [3, 0, 2, 0, 0, 5, 1, 1, 3]}}}}
nodes:
  z: {{plates: [person], dist: 'DiscreteUniform(0, 2)'}}
  s: {{dist: HalfNormal(sd=1)}}
  p: {{plates: [kind], dist: 'Dirichlet(1, over=kind)'}}
  y: {{plates: [person, kind], dist: 'MvNormal(0, sd=s * z, corr=0.3, over=kind)', observed: true}}
  k:
    plates: [person, kind]
    dist: Multinomial(p=p, over=kind) if z == 1 else Multinomial(p=normalize(p * (kind != "b"), over=kind), over=kind)
    observed: true
""",
    "states of zero weight": """
plates: {trial: {rows: true}}
data: {values: {y: [0.3, -1, 2.5], k: [0, 3, 1], x: [0, 1, 2]}}
nodes:
  s: {dist: HalfNormal(sd=1)}
  p: {dist: 'Beta(1, 1)'}
  x: {plates: [trial], observed: true}
  z: {plates: [trial], dist: Bernoulli(p)}
  n: {plates: [trial], dist: 'DiscreteUniform(0, 4)'}
  sure: {plates: [trial], dist: Bernoulli(p * x / 2)}
  mean_of_n: {plates: [trial], dist: 'Normal(0, sd=s / sqrt(n))', observed: y}
  inflated: {plates: [trial], dist: Poisson(s * z), observed: k}
  of_n: {plates: [trial], dist: 'Binomial(n=n, p=p^sure * 0.9)', observed: k}
  waiting: {plates: [trial], dist: 'Gamma(n, scale=s * n)', observed: abs(y)}
  stored: {plates: [trial], dist: 'VonMises(0, s) if z else Uniform(-PI, PI)', observed: y}
  slow: {plates: [trial], dist: 'ShiftedWald(drift=s, boundary=1, shift=0.5) if sure else Normal(0, sd=s)', observed: y}
  skewed: {plates: [trial], dist: 'LogNormal(p, sd=s) if sure else Normal(0, sd=s)', observed: y}
""",
    "untaken branches": """
plates: {trial: {rows: true, inputs: [x]}}
data: {values: {y: [0.3, -1, 2.5, 1], x: [0, -1, 2, 0]}}
nodes:
  a: {dist: 'Uniform(1, 2)'}
  b: {dist: 'Normal(0, sd=1)'}
  huge: {deterministic: exp(1000 * a)}
  unused: {dist: Bernoulli(0.5)}
  terms:
    plates: [trial]
    deterministic: >-
      (log(a * x) if x > 0 else b) + (sqrt(b - 9) if b > 9 else 0) + abs(x)^a + (a / x if x != 0 else 0)
      + (1 / (x * b) if x * b > 0 else 0) + (logistic(huge) * huge if b > 9 else 1) + sqrt(a * x^2)
      + (probit(a - 5 * b^2) if b > 9 else probit(a / 3)) + ((b - 9)^0.5 if b > 9 else 0) + 0 * unused
  y: {plates: [trial], dist: 'Normal(terms, sd=3)', observed: true}
  v: {plates: [trial], dist: 'Gamma(b - 9, rate=a) if b > 9 else Normal(b, sd=a)', observed: y}
""",
    "ties and constants": """
plates: {trial: {rows: true, inputs: [x]}}
data: {values: {y: [0.3, -1, 2.5, 1], x: [0, 1, 1, 0.1]}}
nodes:
  a: {dist: 'Uniform(1, 2)'}
  b: {dist: 'Normal(0, sd=1)'}
  tied: {plates: [trial], deterministic: 'max(a * x, over=trial) + min(a, a * x) + max(b, b + 0 * x) + max(a * x, a)'}
  each:
    plates: [trial]
    deterministic: >-
      sin(b) * cos(a) + tanh(b / 3) + lgamma(a) + logit(a / 3) + log1p(a) + Phi(b) + sign(b) * 0.1 + floor(a + x)
      + prod(b * x, over=trial) + sd(b * x, over=trial) + logsumexp(b * x, over=trial) + rank(a * x, over=trial)
      + cumsum(b * x, over=trial) + (x > 0) / 3 + ((b > 0) + (a > 0)) * 16777217 / 16777216
  y: {plates: [trial], dist: 'Normal(tied + each, sd=3)', observed: true}
""",
    "bounds that are nodes": """
plates: {trial: {rows: true}}
data: {values: {y: [0.3, 1, 2.5, null], k: [2, 3, 4, null]}}
nodes:
  low: {dist: 'Normal(0, sd=1)'}
  high: {dist: 'Gamma(3, rate=1)'}
  least: {dist: 'DiscreteUniform(0, 3)'}
  a: {plates: [trial], dist: 'Normal(1, sd=2)', truncated: {lower: low, upper: high}, observed: y}
  b: {plates: [trial], dist: 'Gamma(2, rate=high)', truncated: {lower: low}, observed: y}
  c: {plates: [trial], dist: 'Beta(2, 3)', truncated: {upper: high / 3}, observed: y / 3}
  d: {plates: [trial], dist: 'LogNormal(low, sd=1)', truncated: {lower: low}}
  e: {plates: [trial], dist: 'Normal(d, sd=1)', observed: y, censored: {when: missing(e), at_least: high}}
  k: {plates: [trial], dist: Poisson(high), truncated: {lower: least}, observed: true}
  m: {plates: [trial], dist: 'Binomial(n=1000000, p=high / 1e6)', truncated: {lower: 1}, observed: k}
""",
}  # fmt: skip


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SPECS)
def test_density_and_jacobian(name, seed):
    trial = Trial(dataset_of(SPECS[name]), seed=seed, climbs=15 * seed + 25)
    trial.check_density()
    trial.check_jacobian()


ON_REAL_PYMC = [] if THOROUGH else ["ties and constants", "untaken branches"]


@pytest.mark.parametrize(("name", "backend"), [*product(SPECS, BACKENDS), *product(ON_REAL_PYMC, ["pymc"])])
def test_backend(name, backend):
    Trial(dataset_of(SPECS[name]), climbs=25).check_backend(backend)


@pytest.mark.parametrize(
    ("dist", "chances"),
    [
        ("Categorical(over=kind)", [1 / 3] * 3),
        ("Categorical(logits=x, over=kind)", special.softmax([0.2, 0.5, 0.3])),
        ("Categorical(x, over=kind)", [0.2, 0.5, 0.3]),
        ("Categorical(cumulative=Phi(cut), over=kind)", np.diff(stats.norm.cdf([-np.inf, 1, 2, np.inf]))),
    ],
)
def test_categorical_spellings_mean_what_they_say(dist, chances):
    spec = f"""{PLATES}
data: {{values: {{person: [1, 2, 3], y: [c, c, b]}}}}
nodes:
  x: {{plates: [kind], deterministic: {{a: 0.2, b: 0.5, c: 0.3}}}}
  y: {{plates: [person], dist: '{dist}', observed: true}}
"""
    assert_close(Trial(dataset_of(spec)).log_density(np.zeros(0)), math.log(chances[2] ** 2 * chances[1]))


@pytest.mark.parametrize(
    ("plates", "entry"),
    [
        ("[kind, twin]", "dist: 'LKJ(1.7, over=[kind, twin])'"),
        ("[kind]", "dist: 'Dirichlet(2.5, over=kind)'"),
        ("[cut]", "dist: 'Beta(2, 3)', ordered: cut"),
    ],
)
def test_prior_integrates_to_one_in_the_free_coordinates(plates, entry):
    trial = Trial(dataset_of(f"{PLATES}nodes: {{x: {{plates: {plates}, {entry}}}}}"), keep=("x",))
    axis = np.sinh(np.linspace(-3.3, 3.3, 70 if trial.program.size > 2 else 400))
    grid = np.stack(np.meshgrid(*[axis] * trial.program.size))
    density = np.nan_to_num(np.exp(trial.run(trial.program.log_density, grid.reshape(len(grid), -1))))
    weights = np.prod(np.sqrt(1 + grid**2) * 6.6 / (axis.size - 1), axis=0)
    assert density @ weights.ravel() == pytest.approx(1, abs=1e-6)
