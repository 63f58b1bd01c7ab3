"""How an exported script is written for NumPyro."""

from pathlib import Path

from cogspec.plugin import Dialect
from cogspec_numpyro.words import VOCABULARY

_LOCATION_SCALE = "{location}, {scale}"

DIALECT = Dialect(
    library="NumPyro",
    # The backend's own versions of these differ only in speed.
    vocabulary={name: word for name, word in VOCABULARY.items() if name != "take"}
    | {
        "softplus": "jax.nn.softplus({0})",
        "probit": "jax.scipy.special.ndtri({0})",
        "segment_sum": "jnp.zeros({2}).at[..., {1}].add({0})",
    },
    distributions={
        "Flat": ("dist.ImproperUniform", "dist.constraints.real, (), ()"),
        **{name: (f"dist.{name}", _LOCATION_SCALE) for name in ("Normal", "Cauchy", "Logistic", "LogNormal")},
        "StudentT": ("dist.StudentT", "{df}, {location}, {scale}"),
        "HalfNormal": ("dist.HalfNormal", "{scale}"),
        "HalfCauchy": ("dist.HalfCauchy", "{scale}"),
        "Exponential": ("dist.Exponential", "{rate}"),
        **dict.fromkeys(("Gamma", "ChiSquared"), ("dist.Gamma", "{shape}, rate={rate}")),
        "InverseGamma": ("dist.InverseGamma", "{shape}, {scale}"),
        "Weibull": ("dist.Weibull", "{scale}, concentration={shape}"),
        "Uniform": ("dist.Uniform", "{lower}, {upper}"),
        "Beta": ("dist.Beta", "{a}, {b}"),
        "Bernoulli": ("dist.Bernoulli", "{p}"),
        "BernoulliLogit": ("dist.Bernoulli", "logits={logit}"),
        "Binomial": ("dist.Binomial", "{n}, {p}"),
        "BinomialLogit": ("dist.Binomial", "{n}, logits={logit}"),
        "Poisson": ("dist.Poisson", "{rate}"),
        "Categorical": ("dist.Categorical", "logits={logits}"),
    },
    statements={
        "open": "def model(predict=False):",
        "leave": "return",
        "sample": "numpyro.sample({site}, {family}({arguments}){size})",
        "observe": "numpyro.sample({site}, {family}({arguments}), obs={value})",
        "factor": "numpyro.factor({site}, {value})",
        "record": "numpyro.deterministic({site}, {value})",
        "shape": ".expand({shape})",
        "dims": ".expand({shape})",
        "run": "sample(model, list(REPORTED), STARTS, {steps}, **(SETTINGS | settings))",
    },
    setup="numpyro.enable_x64()\nnumpyro.set_host_device_count(SETTINGS['chains'])",
    sources=[Path(__file__).with_name(name) for name in ("standalone.py", "vocabulary.py")],
)
