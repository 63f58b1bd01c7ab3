"""The compiler's choices. None of them changes the posterior."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    prune: bool = True
    tighten: bool = True
    thresholds: bool = True
    sum_out: bool = True
    collapse: bool = True
    reparameterise: bool = True
