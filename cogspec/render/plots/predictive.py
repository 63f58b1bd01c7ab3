"""Prior and posterior predictions against the data, a panel for each subject or the like."""

import warnings
from collections.abc import Iterator

import numpy as np

from cogspec.analysis.results import Results
from cogspec.data.dataset import Dataset
from cogspec.ir.primitives import Array
from cogspec.model.graph import Node
from cogspec.passes.prune import gather_evidence
from cogspec.render.plots.arrangement import MOST_PANELS, Arrangement, arrange, axis_title
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.figure import Figure
from cogspec.render.plots.levels import evenly
from cogspec.render.plots.panel import BLUE, GREY
from cogspec.render.plots.predictive_panels import Series, predictive_panels

_SAMPLED_PANELS, _MOST_BARS = 11, 25
_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


def predictions(results: Results, group: str) -> Iterator[Figure]:
    """`group` is prior or posterior."""
    known = gather_evidence(results.dataset).known
    for name, cells in results.groups[f"{group}_predictive"].nodes.items():
        node, data = results.dataset.graph.nodes[name], known[name]
        plan = arrange(results.dataset, node)
        members, choice = _chosen_panels(plan, data)
        series = [_series(results.dataset, node, plan, title, data, cells.values, own) for title, own in members]
        colour = BLUE if group == "posterior" else GREY
        panels, keys, legend = predictive_panels(series, colour, is_shared=not node.joint_plates or node.is_discrete)
        gaps = "Censored cells have no dot." if node.censoring else "Where there is no dot, there are no data."
        caption = " ".join(filter(None, [legend, plan.remark, choice, gaps * bool(np.isnan(data).any())]))
        yield Figure(f"{group}-predictive-{name}", f"{group.capitalize()} predictions of {name}", caption, panels, keys)


def _chosen_panels(plan: Arrangement, data: Array) -> tuple[list[tuple[str, Array]], str]:
    """Titles and cells. Of many panels, the pooled one and some from the lowest data to the highest."""
    order = np.argsort(plan.panel_of, kind="stable")
    present, starts = np.unique(plan.panel_of[order], return_index=True)
    cells, where = np.split(order, starts[1:]), ", ".join(plan.panels.plates)

    def panel(index: int) -> tuple[str, Array]:
        label = plan.panels.label(int(present[index]))
        return (
            f"{where} {label}" if len(plan.panels.coordinates) == 1 and not label.startswith(where) else label
        ), cells[index]

    if present.size <= MOST_PANELS:
        return list(map(panel, range(present.size))), ""
    is_seen = ~np.isnan(data[order])
    counts = np.add.reduceat(is_seen, starts)
    means = np.add.reduceat(np.where(is_seen, data[order], 0), starts) / np.maximum(counts, 1)
    ranked = np.argsort(np.where(counts > 0, means, np.inf), kind="stable")[evenly(present.size, _SAMPLED_PANELS)]
    choice = f"The first panel pools all {present.size:,}; the rest are spread from the lowest data to the highest."
    return [(f"all {present.size:,} pooled", order), *map(panel, ranked)], choice


def _series(
    dataset: Dataset, node: Node, plan: Arrangement, title: str, data: Array, draws: Array, cells: Array
) -> Series:
    if plan.kind == "values":
        seen = cells[~np.isnan(data[cells])]
        cells = seen if seen.size else cells
        with warnings.catch_warnings(action="ignore"):
            return _distribution(dataset, node, title, data, np.column_stack([data[cells], draws[cells]]))
    assert plan.place_of is not None and plan.places is not None and plan.across
    cells = cells[plan.place_of[cells] >= 0]
    place, is_seen = plan.place_of[cells], ~np.isnan(data[cells])
    # Where a place has data, its prediction is for the same cells.
    cells = cells[is_seen | ~np.isin(place, place[is_seen])]
    cells = cells[np.argsort(plan.place_of[cells], kind="stable")]
    places, starts, counts = np.unique(plan.place_of[cells], return_index=True, return_counts=True)
    with np.errstate(all="ignore"):
        means = np.add.reduceat(np.column_stack([data[cells], draws[cells]]), starts) / counts[:, None]
    is_single = bool((counts == 1).all())
    up_title = axis_title(node) if is_single else f"mean {axis_title(node)}"
    x = plan.places[places]
    return Series(title, plan.across, up_title, x, means[:, 0], means[:, 1:], is_single and node.is_discrete)


def _distribution(dataset: Dataset, node: Node, title: str, every: Array, values: Array) -> Series:
    """`values` is (cells, 1 + draws), with the data first."""
    name, seen = axis_title(node), every[~np.isnan(every)]
    if len(values) == 1 and not node.level_of:
        across = Axis.of_labels([""])
        return Series(title, across, name, np.zeros(1), values[:, 0], values[:, 1:], node.is_discrete)
    if node.level_of:
        levels = dataset.layout.levels[node.level_of]
        values = np.append(levels.codes, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
        x = np.arange(levels.label_count)
        across = Axis.of_labels(levels.labels or [str(code + 1) for code in x], name)
    elif node.is_discrete and seen.size and np.ptp(seen) < _MOST_BARS:
        x = np.arange(seen.min(), seen.max() + 1)
        across = Axis.around(x, title=name, is_whole=True)
    else:
        found = np.quantile(values, _SHARES, axis=0)
        return Series(title, Axis(0, 1, "quantile"), name, _SHARES, found[:, 0], found[:, 1:])
    shares = np.array([(values == value).sum(axis=0) for value in x]) / (~np.isnan(values)).sum(axis=0)
    return Series(title, across, "proportion", x, shares[:, 0], shares[:, 1:])
