"""What `predict` prints."""

from collections.abc import Mapping, Sequence

import numpy as np

from cogspec.analysis.prediction import Predictions
from cogspec.analysis.prediction_table import FIGURES
from cogspec.render.csv_text import cell_as_text
from cogspec.render.text import table, terminal_text

_MOST_ROWS = 40


def describe_prediction(predictions: Predictions, columns: Mapping[str, Sequence[object]]) -> str:
    hidden = len(columns["node"]) - _MOST_ROWS
    rows = zip(*([_shown(cell) for cell in cells[:_MOST_ROWS]] for cells in columns.values()), strict=True)
    blocks = [
        table([list(columns), *rows], left=sum(header not in FIGURES for header in columns))
        + (f"\nand {hidden:,} more rows" if hidden > 0 else ""),
        "\n".join(f"note: {note}" for note in predictions.notes),
        "\n".join(_scores(predictions, columns)),
    ]
    return terminal_text("\n\n".join(filter(None, blocks)))


def _shown(cell: object) -> str:
    if isinstance(cell, Mapping):
        return ", ".join(f"{label}: {p:.2f}" for label, p in sorted(cell.items(), key=lambda item: -item[1])[:3])
    return cell_as_text(cell, 4)


def _scores(predictions: Predictions, columns: Mapping[str, Sequence[object]]) -> list[str]:
    lines = []
    for name, found in predictions.outcomes.items():
        if not (scores := found.log_scores[~np.isnan(found.log_scores)]).size:
            continue
        line = f"{name}: log score {scores.sum():.2f} over {scores.size:,} observations, or {scores.mean():.3f} each"
        if not predictions.dataset.graph.nodes[name].level_of and (is_seen := ~np.isnan(found.observed)).any():
            own = np.array(columns["node"]) == name
            low, high = (np.array(columns[key], dtype=float)[own] for key in ("q2.5", "q97.5"))
            inside = ((low <= found.observed) & (found.observed <= high))[is_seen].mean()
            line += f"; {inside:.0%} lie within their 95% intervals"
        lines.append(line + ".")
    return lines
