"""Decides how to set an outcome's data beside its predictions: what makes a panel, and what runs across it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cogspec.data.cells import Domain
from cogspec.data.columns import column_named
from cogspec.data.dataset import Dataset
from cogspec.ir.primitives import Array
from cogspec.model.graph import Node
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.levels import MOST_LABELLED

MOST_PANELS = 24
_MOST_VALUES, _BINS, _MOST_PLACES = 24, 10, 300
_ROWS_A_PLACE = 5


@dataclass(frozen=True, eq=False)
class Arrangement:
    panels: Domain
    panel_of: Array
    """For each of the node's cells."""
    kind: Literal["means", "values"]
    """Means at each place across the panel, or the distribution of all the panel's values."""
    place_of: Array | None = None
    """For each cell; -1 leaves it out."""
    places: Array | None = None
    across: Axis | None = None
    remark: str = ""


def arrange(dataset: Dataset, node: Node) -> Arrangement:
    plates, domain = dataset.graph.plates, dataset.domain(node.name)
    closure = plates.closure(node.plates)

    def panels_of(names: frozenset[str] | set[str]) -> tuple[Domain, Array]:
        own = dataset.layout.domain(frozenset(names))
        return own, np.broadcast_to(own.position(domain.coordinates), domain.size)

    grouping = {plate for plate in closure if not plates.has_rows([plate])}
    if node.level_of or not node.plates:
        return Arrangement(*panels_of(grouping - set(node.plates[-1:])), "values")
    if grouping != closure:
        panels, panel_of = panels_of(grouping)
        if predictor := _predictor(dataset, node):
            return _along_input(dataset, node, predictor, panels, panel_of)
        return Arrangement(panels, panel_of, "values")
    plate = max(node.plates, key=lambda name: _fitness(dataset, node, name))
    others = [name for name in domain.coordinates if name != plate]
    while len(others) > 1 and dataset.layout.domain(others).size > MOST_PANELS:
        others.pop()
    return _along_plate(dataset, node, plate, *panels_of(set(others)))


def axis_title(node: Node) -> str:
    """With the column that it reads, which often says more than a one-letter name."""
    column = column_named(node.readings[0].expression) if len(node.readings) == 1 else None
    return node.name if column in (None, node.name) else f"{column} ({node.name})"


def _fitness(dataset: Dataset, node: Node, plate: str) -> tuple[bool, ...]:
    """A plate suits the horizontal axis if it has few levels and the model reads a number, such as a lag, from each."""
    nodes, ancestors = dataset.graph.nodes, dataset.graph.ancestors(node.name)
    own = [nodes[name] for name in ancestors if nodes[name].plates == (plate,)]
    is_variable = plate in node.joint_plates and not node.is_discrete
    return (
        not is_variable,
        plate in node.joint_plates,
        dataset.layout.levels[plate].label_count <= MOST_LABELLED,
        not any(other.dist for other in own),
        any(other.is_input for other in own),
        plate == node.plates[-1],
    )


def _is_exchangeable(dataset: Dataset, plate: str) -> bool:
    """Whether its numbers only name its levels, as those of subjects do: each has parameters, and none looks back."""
    graph = dataset.graph
    own = [node for node in graph.stochastic if node.plates == (plate,) and not node.is_observed]
    return bool(own) and not any(node.name in graph.recurrent for node in own)


def _predictor(dataset: Dataset, node: Node) -> Node | None:
    """Of the numeric inputs that vary from row to row, the one with the most values."""
    graph, closure = dataset.graph, dataset.graph.plates.closure(node.plates)
    ancestors, counts = graph.ancestors(node.name), {}
    for name, other in graph.nodes.items():
        is_on_rows = graph.plates.has_rows(other.plates) and closure.issuperset(other.plates)
        if name in ancestors and other.is_input and is_on_rows and not other.level_of:
            values = dataset.observed[name].values
            counts[name] = np.unique(values[~np.isnan(values)]).size
    best = max(counts, key=counts.__getitem__, default=None)
    return graph.nodes[best] if best and counts[best] > 1 else None


def _along_input(dataset: Dataset, node: Node, predictor: Node, panels: Domain, panel_of: Array) -> Arrangement:
    at = dataset.domain(predictor.name).position(dataset.domain(node.name).coordinates)
    values = dataset.observed[predictor.name].values[at]
    present = values[is_present := ~np.isnan(values)]
    places, which = np.unique(present, return_inverse=True)
    remark, rows_a_panel = "", present.size / np.unique(panel_of).size
    if places.size > _MOST_VALUES or (
        places.size > 3 and rows_a_panel < _ROWS_A_PLACE * places.size and node.is_discrete
    ):
        count = int(np.clip(rows_a_panel // _ROWS_A_PLACE, 3, _BINS))
        edges = np.quantile(present, np.arange(1, count) / count)
        which = np.unique(np.searchsorted(edges, present, side="right"), return_inverse=True)[1]
        places = np.bincount(which, present) / np.bincount(which)
        remark = f"The values of {predictor.name} are gathered into {places.size} bins."
    place_of = np.full(values.size, -1)
    place_of[is_present] = which
    across = Axis.around(places, title=axis_title(predictor), is_whole=bool((places % 1 == 0).all()))
    return Arrangement(panels, panel_of, "means", place_of, places, across, remark)


def _along_plate(dataset: Dataset, node: Node, plate: str, panels: Domain, panel_of: Array) -> Arrangement:
    levels = dataset.layout.levels[plate]
    codes, count = levels.codes[dataset.domain(node.name).coordinates[plate]], levels.label_count
    if levels.parents and np.unique(panel_of).size * count > 1.5 * codes.size and not levels.has_order:
        # Nested labels that the panels do not share, such as each group's own subjects.
        panels, panel_of = dataset.layout.domain(()), np.zeros(codes.size, dtype=int)
        if len(node.plates) > 1:
            return Arrangement(panels, panel_of, "values")
    if count <= MOST_LABELLED:
        labels = levels.labels or [str(number + 1) for number in range(count)]
        return Arrangement(panels, panel_of, "means", codes, np.arange(count), Axis.of_labels(labels, plate))
    if not levels.has_order or _is_exchangeable(dataset, plate):
        return Arrangement(panels, panel_of, "values")
    numbers = np.empty(count)
    numbers[levels.codes] = np.arange(1, count + 1)[levels.codes] if np.isnan(levels.numbers).any() else levels.numbers
    run = -(-count // _MOST_PLACES)
    if all(draw.family.name == "Bernoulli" for draw in node.draws):
        # The interval of one yes or no is nearly always both.
        run = max(run, 2 * _ROWS_A_PLACE * count * np.unique(panel_of).size // codes.size)
    places = np.bincount(np.arange(count) // run, numbers) / np.bincount(np.arange(count) // run)
    remark = f"Each point is the mean of {run} successive levels of {plate}." * (run > 1)
    return Arrangement(panels, panel_of, "means", codes // run, places, Axis.around(places, title=plate), remark)
