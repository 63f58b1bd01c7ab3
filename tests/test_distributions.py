"""Every distribution of one number against SciPy: plain, truncated and censored, with latent parameters.

Each row of a table is one regime. The arguments wander a little round the row's values, so they stay in it.
"""

import re

import numpy as np
import pytest
from oracle_checks import BACKENDS, THOROUGH, Trial, dataset_of

from cogspec.model.distributions import BUILT_IN
from cogspec.model.distributions.family import Family
from cogspec.passes.plan import Plan

OWN = {
    "Rayleigh": {
        "parameters": ["scale"],
        "support": {"lower": 0},
        "logpdf": "log(x) - 2 * log(scale) - x^2 / (2 * scale^2)",
    },
    "Gumbel": {"parameters": ["m", "s"], "logpdf": "-(x - m) / s - exp(-(x - m) / s) - log(s)"},
    "Pareto": {
        "parameters": ["least", "shape"],
        "support": {"lower": "least"},
        "logpdf": "log(shape) + shape * log(least) - (shape + 1) * log(x)",
    },
    "Laplace": {"parameters": ["m", "s"], "logpdf": "-abs(x - m) / s - log(2 * s)"},
    "Lorentz": {"parameters": ["m", "s"], "logpdf": "-log1p(((x - m) / s)^2) - log(PI * s)"},
    "Flat": {"parameters": ["top"], "support": {"lower": 0, "upper": "top"}, "logpdf": "-log(top)"},
    "Spike": {"parameters": ["a"], "support": {"lower": 0, "upper": 1}, "logpdf": "log(a) + (a - 1) * log(x)"},
    "Geometric": {
        "parameters": ["p"],
        "support": {"lower": 1, "discrete": True},
        "logpdf": "(x - 1) * log1p(-p) + log(p)",
    },
}

# Each row is the arguments a, b and c (as many as the call uses), then lower, x and upper. K is a fixed argument.
TABLES = {
    "Normal(A, sd=B)": [(0.5, 2, -1, 0.3, 4), (-10, 1, 0, 0.5, 1), (40, 1, -1, 0, 0.5), (1, 1e-3, -1e9, 1, 1.001)],
    "Normal(A, precision=B)": [(0.5, 2, -1, 0.3, 4), (1, 1e-6, 0, 3, 5)],
    "Gaussian(A, variance=B)": [(0.5, 2, -1, 0.3, 4)],
    "Cauchy(A, B)": [(0.5, 2, -1, 0.3, 4), (1, 0.1, 1e4, 2e4, 1e6), (1, 0.1, -1e6, -1e5, -300)],
    "StudentT(df=A, location=B, scale=C)": [
        (4, 0.5, 2, -1, 0.3, 4),
        (3, 500, 5, 0, 490, 520),
        (0.5, 1, 1, 50, 60, 1e5),
        (1e9, 1, 1, -9, -8, -7),
    ],
    "Logistic(A, B)": [(0.5, 2, -1, 0.3, 4), (1, 0.5, 90, 95, 99), (1, 0.5, -99, -95, -90)],
    "HalfNormal(sd=A)": [(2, 0.5, 1, 4), (0.1, 3, 3.1, 3.2), (1, -1, 0, 1e-3)],
    "HalfNormal(precision=A)": [(2, 0.5, 1, 4)],
    "HalfCauchy(A)": [(2, 0.5, 1, 4), (0.1, 3e3, 1e4, 1e7), (1, 0, 0, 1e-3)],
    "Exponential(rate=A)": [(2, 0.5, 1, 4), (3, 100, 101, 150), (1e-6, 0, 0, 1e-3)],
    "Exponential(scale=A)": [(2, 0.5, 1, 4)],
    "Gamma(A, rate=B)": [
        (3, 2, 0.5, 1, 4),
        (0.001, 0.001, 0.001, 5, 100),
        (2000, 2, 1, 990, 1010),
        (2, 3, 80, 81, 90),
        (30, 1, 0, 0.5, 1),
    ],
    "Gamma(A, scale=B)": [(3, 2, 0.5, 1, 4)],
    "InverseGamma(A, scale=B)": [(3, 2, 0.5, 1, 4), (0.001, 0.001, 0.01, 5, 1e4), (2, 30, 0, 0.4, 0.5)],
    "ChiSquared(A)": [(3, 0.5, 1, 4), (1, 1e-6, 1e-4, 0.1)],
    "LogNormal(A, sd=B)": [(0.5, 2, 0.5, 1, 4), (-3, 0.2, 5, 6, 7), (2, 0.3, 0, 1e-3, 0.01)],
    "LogNormal(A, precision=B)": [(0.5, 2, 0.5, 1, 4)],
    "Weibull(shape=A, scale=B)": [(1.5, 2, 0.5, 1, 4), (0.2, 1, 0, 1e-9, 1e-3), (3, 1, 5, 5.1, 6)],
    "Uniform(A, B)": [(-2, 5, -1, 0.3, 4), (1, 3, 0, 2, 2.5), (1, 3, 1.5, 2, 9)],
    "Beta(A, B)": [
        (2, 3, 0.1, 0.3, 0.8),
        (0.01, 0.01, 1e-9, 0.5, 0.999),
        (300, 500, 0.6, 0.62, 0.7),
        (0.5, 0.1, 0.3, 0.99, 1),
        (0.1, 0.5, 0, 0.01, 0.3),
    ],
    "VonMises(A, B)": [(0.5, 2, -1, 0.3, 2), (3, 300, -3.1, 2.9, 3.05), (-1, 1e-4, -3, 3, 3.1), (1, 2000, 0, 1, 1.01)],
    "ShiftedWald(drift=A, boundary=B, shift=C)": [
        (3, 1, 0.2, 0.3, 0.5, 1),
        (3, 1, 0.2, 0, 0.24, 0.25),
        (4, 1.5, 0.2, 20, 21, 25),
        (0.01, 1, 0.2, 1, 50, 1e4),
    ],
    "ExGaussian(mu=A, sigma=B, tau=C)": [
        (0.4, 0.05, 0.2, 0.3, 0.5, 1),
        (0.4, 0.05, 0.2, -0.2, -0.1, 0),
        (0.4, 0.05, 0.2, 2, 2.5, 3),
        (400, 50, 1, 300, 420, 500),
    ],
    "Bernoulli(A)": [(0.3, 0, 1, 1), (1e-12, 1, 1, 1), (0.9, 0, 0, 0)],
    "Bernoulli(logit=A)": [(0.3, 0, 0, 1), (-300, 0, 1, 1)],
    "Binomial(n=K, p=B)": [(18, 0.3, 2, 5, 9), (18, 0.9, 0, 0, 1), (1000, 0.01, 200, 210, 1000), (0, 0.5, 0, 0, 0)],
    "Binomial(n=K, logit=B)": [(18, 0.3, 1.5, 5, 9.5), (18, -40, 1, 18, 18)],
    "BetaBinomial(n=K, a=B, b=C)": [(18, 2, 3, 2, 5, 9), (30, 0.01, 0.01, 1, 30, 30), (9, 2e4, 3e4, 0, 4, 5)],
    "Poisson(A)": [(3, 1, 2, 6), (0.5, 60, 61, 70), (900, 1, 500, 600), (1e-9, 1, 1, 2), (900, 1020, 1030, 1040)],
    "NegativeBinomial(mean=A, dispersion=B)": [
        (3, 2, 1, 2, 6),
        (50, 0.1, 1, 700, 900),
        (2, 3e4, 25, 26, 30),
        (5, 1, 90, 91, 95),
    ],
    "DiscreteUniform(-3, K)": [(8, -1, 2, 6), (8, -9, -3, 20), (-3, -3, -3, -3), (8, 0.5, 1, 1.5)],
    "Rayleigh(A)": [(2, 0.5, 1, 4), (0.1, 3, 3.1, 3.2), (400, 1, 500, 900)],
    "Gumbel(A, B)": [(0.5, 2, -1, 0.3, 4), (300, 10, 0, 310, 320)],
    "Pareto(A, B)": [(1, 2, 1.5, 2, 4), (1, 0.5, 0, 2, 40)],
    "Laplace(A, B)": [(0.5, 2, -1, 0.3, 4), (300, 10, 0, 310, 320), (0.5, 1, 3, 4, 5)],
    "Lorentz(A, B)": [(0.5, 2, -1, 0.3, 4), (500, 5, 0, 490, 900)],
    "Flat(A)": [(5, 1, 2, 3)],
    "Spike(A)": [(0.5, 0.1, 0.2, 0.7), (40, 0.1, 0.2, 0.99)],
    "Geometric(A)": [(0.3, 2, 3, 6), (0.5, 80, 81, 90), (0.001, 2, 500, 600)],
}  # fmt: skip

SIDES = {"lower": ("lower",), "upper": ("upper",), "both": ("lower", "upper")}
FORMS = [
    "plain",
    "latent",
    *(f"{kind} {sides}" for kind in ("truncated", "censored", "latent truncated") for sides in SIDES),
    "truncated and censored",
    "latent censored both",
]
QUICK_FORMS = ["truncated both"]
ONLY_WHEN_THOROUGH = ("Gaussian", "ChiSquared", "Gumbel", "Pareto", "Lorentz", "Flat", "Spike")
FIRST_SPELLINGS = {call.partition("(")[0]: call for call in reversed(TABLES)}
QUICK_CALLS = [call for name, call in FIRST_SPELLINGS.items() if name not in ONLY_WHEN_THOROUGH]


class Packer:
    """Gathers many tables into one spec."""

    def __init__(self):
        self.spec = {"data": [], "plates": {}, "nodes": {"spare": {"dist": "Uniform(0, 1)"}}, "distributions": OWN}
        self.keep = ["spare"]  # a sampler needs one free value, and some tables have none

    def add(self, call, forms, rows=None):
        tag, rows = len(self.spec["plates"]), rows or TABLES[call]
        names = [f"{name}{tag}" for name in (*"abc"[: len(rows[0]) - 3], "lower", "x", "upper")]
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        self.spec["data"].append({"values": {f"row{tag}": list(range(len(rows))), **columns}})
        self.spec["plates"][f"row{tag}"] = {"inputs": names}
        for name in re.findall(r"\b[ABC]\b", call):
            self._node(f"w{name}", tag, dist="Logistic(0, 1)")
        text = re.sub(r"\b[ABC]\b", lambda m: f"{m[0].lower()}{tag} * (1 + w{m[0]}_{tag} / 100)", call)
        for form in forms:
            self._form(form, tag, re.sub(r"\bK\b", f"a{tag}", text))
        return self

    def _form(self, form, tag, dist):
        kind, _, sides = form.rpartition(" ")
        entry = {"dist": dist}
        if not form.startswith("latent") or "censored" in form:
            entry["observed"] = f"x{tag}"
        if kind.endswith("truncated"):
            entry["truncated"] = {side: f"{side}{tag}" for side in SIDES[sides]}
        if kind.endswith("censored"):
            words = {"lower": "at_least", "upper": "at_most"}
            entry["censored"] = {"when": "1"} | {words[side]: f"{side}{tag}" for side in SIDES[sides]}
        if form == "truncated and censored":
            entry |= {"truncated": {"lower": f"lower{tag}"}, "censored": {"when": "1", "at_most": f"upper{tag}"}}
        name = self._node(form.replace(" ", "_"), tag, **entry)
        self.keep += [name] * form.startswith("latent")

    def _node(self, name, tag, **entry):
        self.spec["nodes"][f"{name}_{tag}"] = {"plates": [f"row{tag}"], **entry}
        return f"{name}_{tag}"

    def trial(self):
        return Trial(dataset_of(self.spec), Plan(sum_out=False), keep=tuple(self.keep))


def test_every_family_has_a_table():
    families = {name for name, family in BUILT_IN.items() if isinstance(family, Family)}
    assert families - {"Wiener"} <= {call.partition("(")[0] for call in TABLES}  # Wiener has test_wiener.py


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("call", TABLES)
def test_density(call, form):
    Packer().add(call, [form]).trial().check_density()


@pytest.mark.parametrize("call", TABLES)
def test_jacobian(call):
    Packer().add(call, [form for form in FORMS if form.startswith("latent")], TABLES[call][:1]).trial().check_jacobian()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("forms", np.array_split(FORMS, 5) if THOROUGH else [QUICK_FORMS], ids=" + ".join)
@pytest.mark.parametrize("call", TABLES if THOROUGH else QUICK_CALLS)
def test_backend(call, forms, backend):
    # A value that is measured from a distant bound is too coarse for finite differences.
    near = [row for row in TABLES[call] if max(-row[-3], row[-1]) <= 1e4]
    is_latent = any(form.startswith("latent") for form in forms)
    Packer().add(call, map(str, forms), near if is_latent else None).trial().check_backend(backend)
