"""True values, carried by label so that they can be placed in a dataset that another spec has read."""

from dataclasses import dataclass

import numpy as np

from cogspec.analysis.recovery.study import Tracked
from cogspec.data.dataset import Dataset
from cogspec.ir.primitives import Array

MOST_CELLS = 200
"""Of one node. A larger stochastic node is tracked at evenly spaced cells, and a larger deterministic one is not."""


@dataclass(frozen=True, eq=False)
class Shape:
    """A node as the generating spec has it."""

    labels: list[str]
    levels: list[str] | None
    tracked: Array
    """Positions. An observed node has none."""


@dataclass(frozen=True, eq=False)
class Placed:
    """A node's true values in a fitted dataset."""

    values: Array
    """At each of the dataset's cells, NaN at one that the generator lacks. A level is its index."""
    positions: Array
    """Of each tracked cell, or -1."""


def shapes_of(design: Dataset) -> dict[str, Shape]:
    graph, shapes = design.graph, {}
    for name, node in graph.nodes.items():
        domain = design.domain(name)
        is_unknown = any(not graph.nodes[source].is_observed for source in graph.node_sources(name))
        if node.dist or (is_unknown and domain.size <= MOST_CELLS):
            spread = np.linspace(0, domain.size - 1, min(domain.size, MOST_CELLS) * is_unknown).round().astype(int)
            shapes[name] = Shape(list(map(domain.label, range(domain.size))), level_labels(design, name), spread)
    return shapes


def level_labels(dataset: Dataset, name: str) -> list[str] | None:
    if not (plate := dataset.graph.nodes[name].level_of):
        return None
    levels = dataset.layout.levels[plate]
    return [levels.label(level) for level in range(len(levels))]


def tracked_of(design: Dataset, shapes: dict[str, Shape]) -> dict[str, Tracked]:
    return {
        name: Tracked(
            [design.element(name, position) for position in shape.tracked],
            len(shape.labels),
            not design.graph.nodes[name].dist,
            shape.levels,
        )
        for name, shape in shapes.items()
        if shape.tracked.size
    }


def place(dataset: Dataset, name: str, shape: Shape, values: Array) -> Placed | None:
    """None if the dataset has no such node, or one whose cells or values mean something else."""
    node, plates = dataset.graph.nodes.get(name), dataset.graph.plates
    if node is None or node.is_input or ((own_levels := level_labels(dataset, name)) is None) != (shape.levels is None):
        return None
    domain = dataset.domain(name)
    if domain.size != len(shape.labels) and any(plates[plate].is_rows for plate in plates.closure(node.plates)):
        # Rows are labelled by counting, so those after one that `where` dropped have other labels.
        return None
    if own_levels and shape.levels and own_levels != shape.levels:
        if len(set(own_levels)) < len(own_levels):
            return None
        values = np.append(places_in(own_levels, shape.levels), -1)[np.nan_to_num(values, nan=-1).astype(int)]
        values = np.where(values < 0, np.nan, values)
    labels = list(map(domain.label, range(domain.size)))
    if labels == shape.labels:
        return Placed(values, shape.tracked)
    positions = places_in(labels, shape.labels)[shape.tracked]
    return Placed(np.append(values, np.nan)[places_in(shape.labels, labels)], positions)


def places_in(known: list[str], labels: list[str]) -> Array:
    """Where each label stands among the known ones, or -1."""
    index = {label: position for position, label in enumerate(known)}
    return np.array([index.get(label, -1) for label in labels])
