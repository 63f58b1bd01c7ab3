"""The built-in distributions, by the names that users type."""

from cogspec.model.distributions import continuous, counts, vectors
from cogspec.model.distributions.family import Signature

BUILT_IN: dict[str, Signature] = {
    **{family.name: family for family in (*continuous.FAMILIES, *counts.FAMILIES, *vectors.SIGNATURES)},
    "Gaussian": continuous.NORMAL,
}
