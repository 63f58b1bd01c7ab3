"""Predictions as columns, one row for each predicted cell."""

import warnings
from typing import Any

import numpy as np

from cogspec.analysis.prediction import Predictions
from cogspec.data.dataset import Dataset
from cogspec.ir.primitives import Array

FIGURES = ("mean", "sd", "q2.5", "q50", "q97.5", "probabilities", "observed", "log_score")

_ROWS_AT_ONCE = 10_000


def shown_values(dataset: Dataset, name: str, values: Array) -> Array:
    """Labels in place of levels, with None where missing. Numbers stay as they are."""
    if (plate := dataset.graph.nodes[name].level_of) is None:
        return values
    return labels_of(dataset, plate, np.nan_to_num(values, nan=-1).astype(int))


def labels_of(dataset: Dataset, plate: str, levels: Array) -> Array:
    own = dataset.layout.levels[plate]
    spelled = own.labels or [str(number + 1) for number in range(own.label_count)]
    return np.array([*spelled, None], dtype=object)[np.append(own.codes, -1)[levels]]


def prediction_columns(predictions: Predictions) -> dict[str, list[Any]]:
    """A cell that does not apply is None or NaN."""
    blocks = [_block(predictions, name) for name in predictions.outcomes]
    headers = dict.fromkeys(header for block in blocks for header in block)
    ordered = [*(header for header in headers if header not in FIGURES), *(h for h in FIGURES if h in headers)]
    return {h: [cell for block in blocks for cell in block.get(h, [None] * len(block["node"]))] for h in ordered}


def _block(predictions: Predictions, name: str) -> dict[str, list[Any]]:
    dataset, found = predictions.dataset, predictions.outcomes[name]
    graph, positions = dataset.graph, found.cells.positions
    at = {plate: levels[positions] for plate, levels in dataset.domain(name).coordinates.items()}
    context = {plate: labels_of(dataset, plate, levels) for plate, levels in at.items()}
    ancestors = graph.ancestors(name)
    for other, node in graph.nodes.items():
        if other in ancestors and node.is_input and node.plates and set(node.plates) <= at.keys():
            values = dataset.observed[other].values[dataset.domain(other).position(at)]
            context[other] = shown_values(dataset, other, values)
    block: dict[str, list[Any]] = {"node": [name] * positions.size}
    block |= {key + "_" * (key in ("node", *FIGURES)): column.tolist() for key, column in context.items()}
    if plate := graph.nodes[name].level_of:
        block["probabilities"] = [_probabilities(dataset, plate, draws) for draws in found.cells.values]
    else:
        chunks = np.array_split(found.cells.values, 1 + positions.size // _ROWS_AT_ONCE)
        figures = np.hstack([_figures(chunk, graph.nodes[name].is_discrete) for chunk in chunks])
        block |= dict(zip(FIGURES, figures.tolist(), strict=False))
    if not (np.isnan(found.log_scores) & np.isnan(found.observed)).all():
        block["observed"] = shown_values(dataset, name, found.observed).tolist()
        block["log_score"] = found.log_scores.tolist()
    return block


def _figures(draws: Array, is_discrete: bool) -> Array:
    has_gaps = np.isnan(draws).any()
    mean, sd, quantile = (np.nanmean, np.nanstd, np.nanquantile) if has_gaps else (np.mean, np.std, np.quantile)
    with warnings.catch_warnings(action="ignore"):
        bounds = quantile(draws, [0.025, 0.5, 0.975], axis=1, method="inverted_cdf" if is_discrete else "linear")
        return np.array([mean(draws, axis=1), sd(draws, axis=1, ddof=1), *bounds])


def _probabilities(dataset: Dataset, plate: str, draws: Array) -> dict[str, float]:
    levels, counts = np.unique(draws[~np.isnan(draws)].astype(int), return_counts=True)
    return dict(zip(map(dataset.layout.levels[plate].label, levels), (counts / counts.sum()).tolist(), strict=True))
