"""How an exported script is written for PyMC."""

from pathlib import Path

from cogspec.plugin import Dialect
from cogspec_pymc.words import VOCABULARY

DIALECT = Dialect(
    library="PyMC",
    # Stating each shape again only buys speed.
    vocabulary=VOCABULARY | {"reshape": "{0}.reshape({1})"},
    distributions={
        "Flat": ("pm.Flat", ""),
        **{name: (f"pm.{name}", "mu={location}, sigma={scale}") for name in ("Normal", "LogNormal")},
        "Cauchy": ("pm.Cauchy", "alpha={location}, beta={scale}"),
        "Logistic": ("pm.Logistic", "mu={location}, s={scale}"),
        "StudentT": ("pm.StudentT", "nu={df}, mu={location}, sigma={scale}"),
        "HalfNormal": ("pm.HalfNormal", "sigma={scale}"),
        "HalfCauchy": ("pm.HalfCauchy", "beta={scale}"),
        "Exponential": ("pm.Exponential", "lam={rate}"),
        **dict.fromkeys(("Gamma", "ChiSquared"), ("pm.Gamma", "alpha={shape}, beta={rate}")),
        "InverseGamma": ("pm.InverseGamma", "alpha={shape}, beta={scale}"),
        "Weibull": ("pm.Weibull", "alpha={shape}, beta={scale}"),
        "Uniform": ("pm.Uniform", "lower={lower}, upper={upper}"),
        "Beta": ("pm.Beta", "alpha={a}, beta={b}"),
        "Bernoulli": ("pm.Bernoulli", "p={p}"),
        "BernoulliLogit": ("pm.Bernoulli", "logit_p={logit}"),
        "Binomial": ("pm.Binomial", "n={n}, p={p}"),
        "BinomialLogit": ("pm.Binomial", "n={n}, logit_p={logit}"),
        "Poisson": ("pm.Poisson", "mu={rate}"),
        "Categorical": ("pm.Categorical", "logit_p={logits}"),
    },
    statements={
        "open": "def model(predict=False):\n    with pm.Model(coords=FILE['coords']) as built:",
        "leave": "return built",
        "sample": "{family}({site}, {arguments}{size})",
        "observe": "{family}({site}, {arguments}, observed={value})",
        "factor": "pm.Potential({site}, {value})",
        "record": "pm.Deterministic({site}, {value}{size})",
        "shape": ", shape={shape}",
        "dims": ", dims={dims}",
        "run": "sample(model, list(REPORTED), {jittered_starts}, {steps}, **(SETTINGS | settings))",
    },
    sources=[Path(__file__).with_name(name) for name in ("standalone.py", "model.py")],
)
