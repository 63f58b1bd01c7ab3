"""Several models of the same data, side by side."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cogspec.analysis.evidence.estimate import Unknown
from cogspec.analysis.evidence.loo import Loo, leave_one_out, spread_of_sum
from cogspec.analysis.evidence.marginal import marginal_likelihood
from cogspec.analysis.evidence.observations import Observed, match
from cogspec.analysis.results import Results
from cogspec.errors import InputError
from cogspec.ir.primitives import Array


@dataclass(frozen=True, eq=False)
class Entry:
    """One model's figures. One that cannot be given is None, and a note says why."""

    fit: Results
    log_ml: float | None
    error: float | None
    loo: Loo | None
    notes: list[str]
    probability: float | None = None
    """With equal prior probabilities."""
    elpd_difference: float | None = None
    """From the model with the highest elpd."""
    difference_se: float | None = None

    def as_json(self) -> dict[str, Any]:
        figures = {key: getattr(self, key) for key in ("log_ml", "error", "probability")}
        for key, own in (("elpd_loo", "elpd"), ("elpd_se", "se"), ("p_loo", "p_loo"), ("high_pareto_k", "unreliable")):
            figures[key] = getattr(self.loo, own) if self.loo else None
        figures |= {"elpd_difference": self.elpd_difference, "difference_se": self.difference_se}
        return figures | {"converged": self.fit.converged, "notes": self.notes}


def compare_models(
    fits: Mapping[str, Results], observed: Sequence[Observed], progress: Callable[[str], None]
) -> dict[str, Entry]:
    entries = {name: _entry(name, fit, progress) for name, fit in fits.items()}
    logs = [entry.log_ml for entry in entries.values() if entry.log_ml is not None]
    if len(logs) == len(entries):
        shares = np.exp(logs - np.logaddexp.reduce(logs)).tolist()
        entries = {name: replace(e, probability=p) for (name, e), p in zip(entries.items(), shares, strict=True)}
    scored = {each.model: (each, loo) for each in observed if (loo := entries[each.model].loo)}
    for name, (own, loo) in scored.items():
        best, best_loo = max(scored.values(), key=lambda pair: pair[1].elpd)
        places, notes = match(best, own), entries[name].notes
        gaps = None if places is None else _by_cell(own, loo)[places] - _by_cell(best, best_loo)
        if gaps is None or not np.array_equal(np.isnan(gaps), np.isnan(_by_cell(best, best_loo))):
            gaps, notes = None, [*notes, f"It has the values of {best.model}, but they could not be paired one to one."]
        spread = None if gaps is None else spread_of_sum(gaps[~np.isnan(gaps)])
        entries[name] = replace(
            entries[name], elpd_difference=loo.elpd - best_loo.elpd, difference_se=spread, notes=notes
        )
    return entries


def _by_cell(observed: Observed, loo: Loo) -> Array:
    """NaN at all but the first cell of a vector."""
    scores = dict(zip(loo.cells, loo.pointwise.tolist(), strict=True))
    return np.array([scores.get(cell, math.nan) for cell in observed.cells])


def _entry(name: str, fit: Results, progress: Callable[[str], None]) -> Entry:
    progress(f"weighing the evidence: {name}")
    log_ml = error = loo = None
    try:
        found, notes = marginal_likelihood(fit)
        log_ml, error = found.log, found.error
    except Unknown as failure:
        notes = [f"No marginal likelihood: {failure}."]
    try:
        loo = leave_one_out(fit) if fit.converged else None
    except InputError as failure:
        notes.append(f"No LOO: {failure.problems[0].message}.")
    if loo and not math.isfinite(loo.elpd):
        loo, notes = None, [*notes, "No LOO: an observation is impossible at some draws."]
    return Entry(fit, log_ml, error, loo, [*notes, *([loo.diagnosis] if loo and loo.unreliable else [])])
