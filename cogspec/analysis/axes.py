"""Lays a node's cells out along named axes, as ArviZ and xarray expect."""

import math
from dataclasses import dataclass

import numpy as np

from cogspec.data.cells import Domain
from cogspec.data.dataset import Dataset
from cogspec.ir.primitives import Array

_MOST_NAMED = 50_000
"""A longer axis is numbered from 1, since its labels would take longer to write than its draws."""
_RESERVED = ("chain", "draw")


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    labels: Array

    def __len__(self) -> int:
        return self.labels.size


def variable_name(name: str) -> str:
    """`chain` and `draw` belong to ArviZ."""
    return f"{name}_" if name in _RESERVED else name


def axes_of(dataset: Dataset, name: str, positions: Array) -> list[Axis]:
    """One axis for each plate if the cells are a full crossing, and otherwise one that lists the cells."""
    domain, layout = dataset.domain(name), dataset.layout
    if positions.size < domain.size:
        return [_listing(f"{name}.missing", domain, positions)]
    if domain.size != math.prod(len(layout.levels[plate]) for plate in domain.plates):
        return [_listing(".".join(domain.plates), domain, positions)]
    each = [layout.domain([plate]) for plate in domain.plates]
    return [_listing(variable_name(own.plates[0]), own, np.arange(own.size)) for own in each]


def _listing(name: str, domain: Domain, positions: Array) -> Axis:
    if positions.size > _MOST_NAMED:
        return Axis(name, positions + 1)
    return Axis(name, np.array([domain.label(position) for position in positions.tolist()], dtype=object))
