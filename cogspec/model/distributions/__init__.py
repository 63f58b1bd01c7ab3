"""The built-in distributions, by the names that users type."""

from cogspec.model.distributions import continuous, counts, response_times, vectors
from cogspec.model.distributions.family import Signature

BUILT_IN: dict[str, Signature] = {
    **{family.name: family for module in (continuous, response_times, counts) for family in module.FAMILIES},
    **{family.name: family for family in vectors.SIGNATURES},
    "Gaussian": continuous.NORMAL,
}
