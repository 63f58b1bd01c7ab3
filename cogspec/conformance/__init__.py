"""Tests a backend against the contract in docs/backends.md: `python -m cogspec.conformance NAME`."""

from collections.abc import Collection, Iterator

from cogspec.conformance import chains, densities, posteriors
from cogspec.conformance.outcome import Outcome, attempt
from cogspec.plugin import Backend

GROUPS = {"densities": densities.checks, "chains": chains.checks, "posteriors": posteriors.checks}


def check_backend(backend: Backend, groups: Collection[str] = tuple(GROUPS)) -> Iterator[Outcome]:
    """Each check's outcome, as soon as it is known. A backend that raises fails that check and no other."""
    for group in groups:
        for name, check in GROUPS[group](backend):
            yield attempt(f"{group}: {name}", check)
