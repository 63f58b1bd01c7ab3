"""Whether fits of one model on different backends agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from statistics import NormalDist

from cogspec.analysis.results import Results
from cogspec.analysis.summary import Row
from cogspec.errors import InputError
from cogspec.inference.backend import backend_names

_FALSE_ALARMS = 0.001
_LEAST_LIMIT = 4.0


@dataclass(frozen=True)
class Difference:
    name: str
    means: list[float]
    """One for each backend. For a node whose values are levels, the probability of one level."""
    errors: float
    """The largest gap between two backends, in their combined Monte Carlo errors."""


@dataclass(frozen=True, eq=False)
class Agreement:
    fits: Sequence[Results]
    differences: list[Difference]
    limit: float
    failures: dict[str, InputError] = field(default_factory=dict)
    """The backends that gave no fit."""

    @property
    def agree(self) -> bool:
        is_judged = len(self.fits) > 1 and all(fit.converged for fit in self.fits)
        return is_judged and all(each.errors <= self.limit for each in self.differences)

    @property
    def verdict(self) -> str:
        return self._finding + (f" Left out after an error: {', '.join(self.failures)}." if self.failures else "")

    @property
    def _finding(self) -> str:
        if len(self.fits) == 1:
            return f"No verdict on agreement: only {self.fits[0].record.backend} gave a fit."
        if failed := [fit.record.backend for fit in self.fits if not fit.converged]:
            return f"No verdict on agreement: {' and '.join(failed)} did not converge."
        worst = max(self.differences, key=lambda each: each.errors, default=None)
        if worst is None:
            return "The backends agree: there is nothing to compare."
        return (
            f"The backends {'agree' if self.agree else 'disagree'}: the largest gap is {worst.errors:.1f} Monte Carlo "
            f"errors, for {worst.name}, and chance allows up to {self.limit:.1f}."
        )


def least_ess(fit: Results) -> float:
    return min((ess for row in fit.parameters.values() if (ess := row["ess_bulk"])), default=math.nan)


def fit_and_compare(fit: Callable[[str, int], Results]) -> Agreement:
    """`fit` receives each backend's name and number. If all fail, the fault lies in the spec or the request."""
    fits, failures = [], {}
    for index, name in enumerate(backend_names()):
        try:
            fits.append(fit(name, index))
        except InputError as error:
            failures[name] = error
    if not fits:
        raise next(iter(failures.values()))
    return replace(compare_fits(fits), failures=failures)


def compare_fits(fits: Sequence[Results]) -> Agreement:
    tables = [{row.name: row for row in fit.rows if row.name in fit.parameters} for fit in fits]
    differences = []
    for name, first in tables[0].items():
        level = max(first.probabilities, key=first.probabilities.__getitem__) if first.probabilities else None
        level = None if "mean" in first.figures else level
        figures = [_estimate(table[name], level, fit) for table, fit in zip(tables, fits, strict=True)]
        if all(math.isfinite(mean + error) for mean, error in figures):
            gaps = (
                abs(a - b) / (math.hypot(ea, eb) + 1e-9 * abs(a) + 1e-300)
                for (a, ea), (b, eb) in combinations(figures, 2)
            )
            label = name if level is None else f"P({name} = {level})"
            differences.append(Difference(label, [mean for mean, _ in figures], max(gaps, default=0.0)))
    tests = max(1, len(differences) * math.comb(len(fits), 2))
    return Agreement(fits, differences, max(_LEAST_LIMIT, -NormalDist().inv_cdf(_FALSE_ALARMS / tests / 2)))


def _estimate(row: Row, level: str | None, fit: Results) -> tuple[float, float]:
    if level is None:
        return row.figures.get("mean", math.nan), row.figures.get("mcse_mean", math.nan)
    p, ess = (row.probabilities or {}).get(level, 0.0), row.figures["ess_bulk"]
    return p, math.sqrt(p * (1 - p) / ess) if math.isfinite(ess) else 1 / fit.record.draws
