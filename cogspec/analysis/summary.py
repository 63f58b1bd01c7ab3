"""One row of figures for each reported cell."""

import csv
import io
import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.inference.diagnostics import ess_of_mean, mixing, quantiles
from cogspec.inference.groups import Group
from cogspec.ir.primitives import Array

ESTIMATES = ("mean", "sd", "q2.5", "q50", "q97.5", "mcse_mean")
DIAGNOSTICS = ("ess_bulk", "ess_tail", "rhat")

_SHARES = (0.025, 0.5, 0.975)
_MOST_VALUES = 1000
"""A count that takes more values than this has no list of probabilities."""


@dataclass(frozen=True)
class Row:
    name: str
    node: str
    figures: dict[str, float]
    """NaN where a figure does not apply, or is withheld."""
    probabilities: dict[str, float] | None
    undefined: float
    """The share of draws in which an invalid argument left it without a value. The figures use the others."""

    def as_json(self) -> dict[str, Any]:
        entry: dict[str, Any] = {key: value if math.isfinite(value) else None for key, value in self.figures.items()}
        if self.probabilities is not None:
            entry["probabilities"] = self.probabilities
        return entry | ({"undefined": self.undefined} if self.undefined else {})


def summarise(dataset: Dataset, group: Group, name: str, withhold: bool = False) -> list[Row]:
    node, draws, cells = dataset.graph.nodes[name], group.by_chain(name), group.nodes[name]
    found, gaps = mixing(draws), np.isnan(cells.values)
    columns = dict(zip(DIAGNOSTICS, (found.ess_bulk, found.ess_tail, found.rhat), strict=True))
    if not node.level_of:
        estimates = np.full((len(ESTIMATES), len(draws)), np.nan) if withhold else _estimates(draws, bool(gaps.any()))
        columns = dict(zip(ESTIMATES, estimates, strict=True)) | columns
    has_probabilities = (node.is_discrete or node.level_of) and not withhold
    return [
        Row(
            dataset.element(name, position),
            name,
            dict(zip(columns, figures, strict=True)),
            _probabilities(dataset, node.level_of, values[~missing]) if has_probabilities else None,
            float(missing.mean()),
        )
        for position, figures, values, missing in zip(
            cells.positions, np.transpose(list(columns.values())).tolist(), cells.values, gaps, strict=True
        )
    ]


def with_probabilities(row: Row, probabilities: dict[str, float]) -> Row:
    """The row of a whole number whose probabilities are known better than its draws tell them."""
    values, weights = np.array(list(map(float, probabilities))), np.array(list(probabilities.values()))
    mean = float(weights @ values)
    moments = {"mean": mean, "sd": math.sqrt(weights @ (values - mean) ** 2)}
    return replace(row, figures=row.figures | moments, probabilities=probabilities)


def _estimates(draws: Array, has_gaps: bool) -> Array:
    flat = draws.reshape(len(draws), -1)
    with warnings.catch_warnings(action="ignore"):
        mean, sd = (np.nanmean, np.nanstd) if has_gaps else (np.mean, np.std)
        centre, spread = mean(flat, axis=1), sd(flat, axis=1, ddof=1)
        filled = np.where(np.isnan(draws), centre[:, None, None], draws) if has_gaps else draws
        error = np.where(spread == 0, 0, spread / np.sqrt(ess_of_mean(filled) * (~np.isnan(flat)).mean(axis=1)))
        interval = np.nanquantile(flat, _SHARES, axis=1) if has_gaps else quantiles(draws, _SHARES)
        return np.array([centre, spread, *interval, error])


def _probabilities(dataset: Dataset, plate: str | None, values: Array) -> dict[str, float] | None:
    distinct, counts = np.unique(values, return_counts=True)
    if distinct.size > _MOST_VALUES and not plate:
        return None
    labels = (dataset.layout.levels[plate].label(int(value)) if plate else f"{value:.0f}" for value in distinct)
    return dict(zip(labels, (counts / max(values.size, 1)).tolist(), strict=True))


def as_csv(rows: Iterable[Row]) -> str:
    """No cell starts with a user's label, which a spreadsheet could take for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["parameter", *ESTIMATES, *DIAGNOSTICS, "undefined", "probabilities"])
    for row in rows:
        figures = [row.figures.get(key, math.nan) for key in (*ESTIMATES, *DIAGNOSTICS)] + [row.undefined]
        chances = "; ".join(f"P({label})={p:.6g}" for label, p in (row.probabilities or {}).items())
        writer.writerow([row.name, *("" if math.isnan(value) else f"{value:.10g}" for value in figures), chances])
    return text.getvalue()
