"""Figures that set several fits side by side."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from cogspec.analysis.evidence.comparison import Entry
from cogspec.analysis.results import Results
from cogspec.ir.primitives import Array
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.densities import is_skewed, on_scale, smoothed, window
from cogspec.render.plots.figure import Figure, Key
from cogspec.render.plots.panel import BLUE, GREY, PALETTE, Panel
from cogspec.render.plots.parameters import is_membership, leading_elements, parameter_nodes

_MOST_PANELS, _MOST_CANDIDATES = 16, 200


def standings(models: Mapping[str, Entry]) -> Iterator[Figure]:
    panels = []
    if logs := {name: (e.log_ml, e.error or 0.0) for name, e in models.items() if e.log_ml is not None}:
        best = max(log for log, _ in logs.values())
        gaps = {name: ((log - best) / math.log(10), error / math.log(10)) for name, (log, error) in logs.items()}
        panels.append(_gaps("Marginal likelihood", "Bayes factor against the best", gaps, is_log=True))
    if gaps := {name: (e.elpd_difference or 0.0, e.difference_se or 0.0) for name, e in models.items() if e.loo}:
        panels.append(_gaps("Leave-one-out prediction", "elpd_loo less the best", gaps, is_log=False))
    if panels:
        caption = "Lines span two errors each way: Monte Carlo errors of Bayes factors, and standard errors of elpd."
        yield Figure("standings", "How far each model is behind the best", caption, panels)


def _gaps(title: str, unit: str, gaps: Mapping[str, tuple[float, float]], is_log: bool) -> Panel:
    (x, errors), y = np.array(list(gaps.values())).T, np.arange(len(gaps))
    across = Axis.around(x - 2 * errors, x + 2 * errors, np.array([-1.0, 0]), title=unit, is_log=is_log)
    panel = Panel(title, across, Axis.of_labels(list(gaps), downwards=True), 280, max(60, 24 * y.size))
    panel.line([0, 0], [panel.y.low, panel.y.high], GREY, 1, dash="4 2")
    panel.segments((x - 2 * errors, y), (x + 2 * errors, y), BLUE, 1.4)
    panel.dots(x, y, BLUE, 7)
    return panel


def shared_posteriors(fits: Mapping[str, Results]) -> Iterator[Figure]:
    colours = dict(zip((name for name, fit in fits.items() if fit.converged), PALETTE, strict=False))
    found: dict[str, dict[str, Array]] = {}
    for name in colours:
        nodes = [node for node in parameter_nodes(fits[name]) if node.dist and not is_membership(node)]
        for cell in leading_elements(fits[name], nodes, _MOST_CANDIDATES):
            found.setdefault(cell.name, {})[name] = cell.draws[np.isfinite(cell.draws)]
    shared = sorted((element for element in found if len(found[element]) > 1), key=lambda element: "[" in element)
    panels = []
    for element in shared[:_MOST_PANELS]:
        is_log = is_skewed(np.concatenate(list(found[element].values())))
        draws = {name: on_scale(own, is_log) for name, own in found[element].items()}
        low, high = window(np.zeros(0), np.concatenate(list(draws.values())), None)
        curves = {name: smoothed(own, low, high) for name, own in draws.items()}
        up = Axis(0, 1.06 * max(heights.max() for _, heights in curves.values()), labels=[])
        size = (194, 100) if len(shared) > 3 else (260, 150)
        panels.append(panel := Panel(element, Axis(low, high, "log scale" * is_log, is_log=is_log), up, *size))
        for name, (x, heights) in curves.items():
            panel.band(x, 0, heights, colours[name], 0.12)
            panel.line(x, heights, colours[name])
    if panels:
        drawn = {name for element in shared[:_MOST_PANELS] for name in found[element]}
        caption = "Parameters are matched by name, and need not mean the same in different models."
        keys = [Key(name, colour, "line") for name, colour in colours.items() if name in drawn]
        yield Figure("shared", "Posteriors side by side", caption, panels, keys)
