"""The marginal likelihood of a fitted model."""

import numpy as np

from cogspec.analysis.evidence.estimate import Estimate, Unknown
from cogspec.analysis.evidence.prior import Prior, invalid_note
from cogspec.analysis.evidence.source import own_space
from cogspec.analysis.results import Results
from cogspec.errors import listing


def marginal_likelihood(results: Results) -> tuple[Estimate, list[str]]:
    """With notes. Raises `Unknown` where the draws cannot give it."""
    record, rng = results.record, np.random.default_rng([results.record.seed, 3])
    if not record.converged:
        raise Unknown("the fit did not converge")
    if record.unidentified:
        raise Unknown(
            f"it leaves {listing(record.unidentified)} unidentified, and the chains may not have visited every "
            "equivalent mode; `ordered` or a bound on the priors removes the symmetry"
        )
    prior = Prior(results, results.compiled, rng)
    with np.errstate(all="ignore"):
        found = own_space(results, results.compiled, rng).whole.integral() - prior.valid_mass
    return found, [invalid_note(prior.valid_mass)] if prior.is_partly_invalid else []
