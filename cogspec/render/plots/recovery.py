"""The figures of a recovery study."""

from collections.abc import Iterator

import numpy as np

from cogspec.analysis.recovery import uniformity
from cogspec.analysis.recovery.findings import LEVEL, Confusion, Findings, NodeRecovery, Pairing
from cogspec.analysis.recovery.study import LOG_LIKELIHOOD, RANKS, Study
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.densities import is_skewed, on_scale
from cogspec.render.plots.figure import Figure, Key
from cogspec.render.plots.panel import BLUE, GREY, INK, PALETTE, Panel

_RED = PALETTE[4]
_MOST_PANELS, _MOST_DOTS, _MOST_INTERVALS, _MOST_CURVES = 32, 2000, 300, 15


def _shown(pairing: Pairing) -> list[NodeRecovery]:
    """Where there are too many, deterministic nodes give way."""
    nodes = list(pairing.nodes.values())
    kept = sorted(nodes, key=lambda node: node.tracked.is_derived and node.name != LOG_LIKELIHOOD)[:_MOST_PANELS]
    return [node for node in nodes if node in kept]


def _label(node: NodeRecovery) -> str:
    return node.name + f" ({node.ranked_cells.size} cells)" * (node.ranked_cells.size > 1)


def pairing_figures(findings: Findings, pairing: Pairing) -> Iterator[Figure]:
    nodes = _shown(pairing)
    scattered = [node for node in nodes if not node.tracked.levels and not np.isnan(node.figures["truth"]).all()]
    if scattered:
        caption = (
            "Each dot is one cell in one simulation. Under a prior, estimates rightly shrink towards its centre where "
            f"the data say little. Intervals are drawn for up to {_MOST_INTERVALS} dots."
        )
        keys = [
            Key("posterior mean", BLUE, "dot"),
            Key("95% interval", BLUE, "line", 0.25),
            Key("truth", INK, "dashes"),
        ]
        yield Figure("estimates", "Estimates against true values", caption, list(map(_scatter, scattered)), keys)
    if nodes and not pairing.no_calibration:
        caption = (
            "Each line is one cell's share of ranks below a quantile, less that quantile. If the fits are correct, all "
            f"the lines of the study stay in their bands with a chance of at least {1 - LEVEL:.0%}. A hump means "
            "estimates that are too high, a dip too low, a hump and then a dip intervals that are too narrow, and a "
            "dip and then a hump too wide."
        )
        keys = [Key("band", GREY, opacity=0.2), Key("furthest cell", BLUE, "line"), Key("other cells", GREY, "line")]
        keys += [Key("fails the test", _RED, "line")] * any(node in findings.miscalibrated for node in nodes)
        yield Figure("calibration", "Calibration", caption, [_ecdf(findings, node) for node in nodes], keys)
        caption = "The rank of the true value among 99 posterior draws, over all of a node's cells. Flat is correct."
        yield Figure("ranks", "Ranks", caption, [_histogram(findings, node) for node in nodes])


def _scatter(node: NodeRecovery) -> Panel:
    known = np.flatnonzero(~np.isnan(node.figures["truth"] + node.figures["estimate"]))
    known = np.random.default_rng(0).permutation(known)[:_MOST_DOTS]
    columns = [node.figures[key].ravel()[known] for key in ("truth", "estimate", "q2.5", "q97.5")]
    is_log = is_skewed(np.concatenate(columns[:2]))
    x, y, lower, upper = (on_scale(column, is_log) for column in columns)
    has_intervals = known.size <= _MOST_INTERVALS
    # A set value would otherwise fill the panel with the scatter of its estimates, and hide its intervals.
    span = (x, y, lower, upper) if has_intervals and known.size and x.min() == x.max() else (x, y)
    across, up = (
        Axis.around(*span, title=word + ", log scale" * is_log, is_log=is_log) for word in ("true", "estimate")
    )
    panel = Panel(_label(node), across, up, 150, 150)
    if has_intervals:
        panel.segments((x, lower), (x, upper), BLUE, 1, 0.3 if known.size <= 60 else 0.1)
    panel.line([across.low, across.high], [across.low, across.high], INK, 1, dash="4 2")
    panel.dots(x, y, BLUE, 3.5 if has_intervals else 2.5, 0.75 if has_intervals else 0.4)
    return panel


def _colour(findings: Findings, node: NodeRecovery) -> str:
    return _RED if node in findings.miscalibrated else BLUE


def _ecdf(findings: Findings, node: NodeRecovery) -> Panel:
    ranks, worst, x = node.ranks, node.test[1], np.r_[0, uniformity.SHARES, 1]
    counts = (~np.isnan(ranks)).sum(axis=0)

    def gap(below: np.ndarray, cell: int) -> np.ndarray:
        return np.r_[0, below / counts[cell], 1] - x

    level = LEVEL / len(findings.tested) / uniformity.tests_in(counts.size)
    lower, upper = (gap(edge, worst) for edge in uniformity.band(int(counts[worst]), level))
    others = np.unique(np.linspace(0, counts.size - 1, _MOST_CURVES).astype(int))
    curves = {cell: gap(uniformity.counts_below(ranks[:, cell]), cell) for cell in (*others.tolist(), worst)}
    up = Axis.around(lower, upper, *curves.values(), title="excess share")
    panel = Panel(_label(node), Axis(0, 1, "quantile"), up, 150, 100)
    panel.band(x, lower, upper, GREY, 0.2)
    for curve in (curve for cell, curve in curves.items() if cell != worst):
        panel.line(x, curve, GREY, 0.7, 0.7)
    panel.line(x, curves[worst], _colour(findings, node))
    return panel


def _histogram(findings: Findings, node: NodeRecovery) -> Panel:
    ranks = node.ranks[~np.isnan(node.ranks)]
    counts, edges = np.histogram(ranks, 20 if ranks.size >= 400 else 10, (0, RANKS))
    panel = Panel(_label(node), Axis(0, RANKS, "rank"), Axis(0, 1.1 * counts.max(), "count", is_whole=True), 150, 80)
    panel.boxes((edges[:-1] + 0.3, 0), (edges[1:] - 0.3, counts), _colour(findings, node), 0.6)
    panel.line([0, RANKS], [counts.mean()] * 2, INK, 1, dash="4 2")
    return panel


def confusion_figure(study: Study, confusion: Confusion) -> Figure:
    rows, columns = ([each.name for each in side] for side in (study.generators, study.fitted))
    panels = []
    for axis, heading in ((1, "P(winner | source)"), (0, "P(source | winner)")):
        shares = confusion.wins / np.maximum(confusion.wins.sum(axis=axis, keepdims=True), 1e-9)
        side = max(28, min(90, 260 // len(columns)))
        across, down = Axis.of_labels(columns, "winner"), Axis.of_labels(rows, "source", downwards=True)
        panels.append(panel := Panel(heading, across, down, side * len(columns), side * len(rows)))
        for (row, column), share in np.ndenumerate(shares):
            panel.boxes((column - 0.48, row - 0.48), (column + 0.48, row + 0.48), BLUE, round(0.04 + 0.96 * share, 2))
            (x, y), ink = panel.pixels(column, row), "#fff" if share > 0.6 else INK
            panel.marks.append(
                f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="middle" fill="{ink}">{share:.0%}</text>'
            )
    caption = (
        "On the left, how often each model wins on each model's data; rows add up to 100%. On the right, where the "
        "data came from when a model won, if every source is equally likely beforehand; columns add up to 100%."
    )
    return Figure("confusion", "Model recovery", caption, panels)
