"""Figures across the levels of a plate: intervals and membership probabilities."""

import warnings
from collections.abc import Iterator

import numpy as np

from cogspec.analysis.results import Results
from cogspec.ir.primitives import Array
from cogspec.model.graph import Node
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.densities import is_skewed, on_scale
from cogspec.render.plots.figure import Figure, Key
from cogspec.render.plots.panel import BLUE, GREY, INK, PALETTE, Panel
from cogspec.render.plots.parameters import is_membership, kept_draws, parameter_nodes

MOST_LABELLED = 48
_MOST_DRAWN, _MOST_PANELS, _MOST_DRAWS, _MOST_CLASSES = 400, 12, 2000, 30


def quantiles(draws: Array, method: str = "linear") -> Array:
    """The ends of the 95% and 50% intervals round the median, along the last axis."""
    with warnings.catch_warnings(action="ignore"):
        quantile = np.nanquantile if np.isnan(draws).any() else np.quantile
        return quantile(draws, [0.025, 0.25, 0.5, 0.75, 0.975], axis=-1, method=method)  # type: ignore[call-overload]


def evenly(count: int, most: int) -> Array:
    """Up to `most` positions, the first and the last among them."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def intervals(results: Results) -> Iterator[Figure]:
    nodes = [n for n in parameter_nodes(results) if len(n.plates) == 1 or (n.plates and n.dist)]
    nodes = [node for node in nodes if not is_membership(node)]
    for plates in dict.fromkeys(node.plates for node in nodes):
        domain, where = results.dataset.layout.domain(plates), " and ".join(plates)
        alike = sorted((node for node in nodes if node.plates == plates), key=lambda node: not node.dist)
        is_labelled = domain.size <= MOST_LABELLED
        labels = list(map(domain.label, range(domain.size))) if is_labelled else None
        panels = [_interval_panel(results, node, labels, where, len(alike)) for node in alike[:_MOST_PANELS]]
        caption = "Posterior medians with 50% and 95% intervals."
        if not is_labelled:
            caption += f" The {domain.size:,} levels are sorted by their medians, in each panel separately"
            caption += f", and {_MOST_DRAWN} evenly spread ones are drawn." if domain.size > _MOST_DRAWN else "."
        yield Figure(f"intervals-{'-'.join(plates)}", f"Intervals by {where}", caption, panels)


def _interval_panel(results: Results, node: Node, labels: list[str] | None, where: str, count: int) -> Panel:
    draws = kept_draws(results)[node.name].values
    found = quantiles(draws[:, :: -(-draws.shape[1] // (draws.shape[1] if labels else _MOST_DRAWS))])
    is_log = bool(found[0].min() > 0 and (is_skewed(found[2]) or found[4].max() > 20 * np.median(found[2])))
    found = on_scale(found, is_log)
    if labels:
        y, down = np.arange(len(labels)), Axis.of_labels(labels, downwards=True)
        width, height = 330 if count < 3 else 180, max(60, len(labels) * (20 if len(labels) < 12 else 13))
        panel = Panel(node.name, Axis.around(found, is_log=is_log), down, width, height)
        panel.segments((found[0], y), (found[4], y), BLUE, 1.2)
        panel.segments((found[1], y), (found[3], y), BLUE, 4)
        panel.dots(found[2], y, BLUE, 8)
        panel.dots(found[2], y, "#fff", 4.5)
        return panel
    x = evenly(len(draws), _MOST_DRAWN) + 1
    found = found[:, np.argsort(found[2])[x - 1]]
    across = Axis(0.5, len(draws) + 0.5, f"{where}, by rank", is_whole=True)
    panel = Panel(node.name, across, Axis.around(found, is_log=is_log), 380, 170)
    stroke = float(np.clip(0.7 * 380 / x.size, 0.95, 3))
    panel.segments((x, found[0]), (x, found[4]), BLUE, stroke, 0.25)
    panel.segments((x, found[1]), (x, found[3]), BLUE, stroke, 0.6)
    panel.dots(x, found[2], INK, max(1.6, stroke))
    return panel


def memberships(results: Results) -> Iterator[Figure]:
    dataset, stored = results.dataset, kept_draws(results)
    for node in dataset.graph.stochastic:
        if node.is_observed or not is_membership(node) or node.name in results.record.unidentified:
            continue
        draws, labels = stored[node.name].values, ["1", "0"]
        if node.level_of:
            levels = dataset.layout.levels[node.level_of]
            labels = list(levels.labels or map(str, range(1, levels.label_count + 1)))
            codes = np.append(levels.codes, -1)[np.nan_to_num(draws, nan=-1).astype(int)]
        else:
            codes = 1 - draws
        if len(labels) <= _MOST_CLASSES:
            shares = np.array([(codes == code).mean(axis=1) for code in range(len(labels))])
            yield _membership(results, node, labels, shares)


def _membership(results: Results, node: Node, labels: list[str], shares: Array) -> Figure:
    domain, where = results.dataset.domain(node.name), " and ".join(node.plates)
    name, title = f"membership-{node.name}", f"Membership probabilities: {node.name}"
    caption = f"The posterior probability of each value of {node.name}."
    x: Array
    if domain.size <= MOST_LABELLED:
        across = Axis.of_labels([domain.label(cell) or node.name for cell in range(domain.size)], where)
        half, x = 0.42, np.arange(domain.size)
    else:
        x = evenly(domain.size, _MOST_DRAWN)
        shares = shares[:, np.argsort(np.arange(len(labels)) @ shares)[x]]
        across, half = Axis(0, domain.size, f"{where}, by rank"), domain.size / x.size / 2
        x, caption = np.linspace(half, domain.size - half, x.size), f"{caption} The {domain.size:,} cells are sorted."
    width = float(np.clip(42 * domain.size, 120, 780))
    if len(labels) > len(PALETTE):
        panel = Panel("", across, Axis.of_labels(labels, node.name), width, 16 * len(labels))
        for row, own in enumerate(shares):
            panel.boxes((x - half, row - own / 2), (x + half, row + own / 2), BLUE)
        return Figure(name, title, f"{caption} A bar that fills its row is certainty.", [panel])
    panel = Panel("", across, Axis(0, 1, "probability"), width, 150)
    colours, tops = (PALETTE if node.level_of else (BLUE, GREY)), np.cumsum(shares, axis=0)
    opacities = [1.0] * len(labels) if node.level_of else [1.0, 0.25]
    for own, top, colour, opacity in zip(shares, tops, colours, opacities, strict=False):
        panel.boxes((x - half, top - own), (x + half, top), colour, opacity)
    keys = [Key(f"{node.name} = {label}", c, "box", o) for label, c, o in zip(labels, colours, opacities, strict=False)]
    return Figure(name, title, caption, [panel], keys)
