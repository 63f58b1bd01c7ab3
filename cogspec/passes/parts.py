"""Groups a node's cells into parts, each of which has one distribution and one shape."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cogspec.data.dataset import Dataset
from cogspec.ir.core import as_truth
from cogspec.ir.primitives import Array
from cogspec.model import terms
from cogspec.model.graph import Node
from cogspec.model.terms import Term
from cogspec.passes.frame import Frame
from cogspec.passes.lowering import Lowerer

type Role = Literal["observed", "censored", "latent", "limited"]
"""A limited cell is censored, and its value is needed as well as its probability."""


@dataclass(frozen=True, eq=False)
class Part:
    node: Node
    role: Role
    dist: Term
    """The node's, less the conditions that the data settle."""
    cells: Array
    """Independent elements along the last axis, behind an axis for each plate that is drawn jointly."""

    @property
    def count(self) -> int:
        return self.cells.shape[-1]

    @property
    def first_cells(self) -> Array:
        return self.cells.reshape(-1, self.count)[0]

    @property
    def is_evidence(self) -> bool:
        return self.role != "latent"

    def only(self, chosen: Array) -> "Part":
        return replace(self, cells=self.cells[..., chosen])

    def frame(self, lowerer: Lowerer, summed: Collection[str] = ()) -> Frame:
        return lowerer.frame(self.node.plates, self.first_cells, summed)

    def along_joint_plate(self, frame: Frame) -> Frame:
        """The part's frame with a first axis along the plate that is drawn jointly."""
        plate = self.node.joint_plates[0]
        cells = self.cells[:, 0] if self.cells.ndim == 3 else self.cells
        levels = frame.layout.domain(self.node.plates).coordinates[plate][cells]
        if np.all(levels == levels[:, :1]):
            levels = levels[:, :1]
        return frame.at(plate, levels.reshape(len(levels), *(1,) * (frame.rank - 1), -1), frame.rank + 1)


def joint_cells(dataset: Dataset, node: Node) -> Iterator[Array]:
    """All of the node's cells. Joint draws of different lengths come apart, so that nothing needs padding."""
    domain, layout, joint = dataset.domain(node.name), dataset.layout, node.joint_plates
    if not joint:
        yield np.arange(domain.size)
        return
    others = layout.plates.innermost(layout.plates.closure(node.plates) - set(joint))
    key = np.broadcast_to(layout.key(others, domain.coordinates), domain.size)
    order = np.lexsort((*(domain.coordinates[plate] for plate in reversed(joint)), key))
    _, starts, sizes = np.unique(key[order], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        side = round(size ** (1 / len(joint)))
        yield order[starts[sizes == size] + np.arange(size)[:, None]].reshape(*(side,) * len(joint), -1)


def anywhere(mask: Array, cells: Array) -> Array:
    """For each element, whether the mask holds at any of its cells."""
    return mask[cells].reshape(-1, cells.shape[-1]).any(axis=0)


def parts_of(lowerer: Lowerer, node: Node, role: Role, mask: Array) -> list[Part]:
    """The elements that have a cell in the mask."""
    assert node.dist
    if node.ordered:
        lowerer.require_order(node.ordered, node.position)
    whole = [Part(node, role, node.dist, cells) for cells in joint_cells(lowerer.dataset, node)]
    return [settled for part in whole for settled in _settled(lowerer, part.only(anywhere(mask, part.cells)))]


def _settled(lowerer: Lowerer, part: Part) -> Iterator[Part]:
    dist = part.dist
    if not part.count:
        return
    if isinstance(dist, terms.Unlisted):
        raise lowerer.unlisted(dist, part.frame(lowerer).coordinates[dist.plate])
    if isinstance(dist, terms.Choose):
        condition = as_truth(lowerer.lower(dist.condition, part.frame(lowerer)))
        if condition.is_const:
            taken = np.broadcast_to(condition.value, part.count)
            yield from _settled(lowerer, replace(part.only(taken), dist=dist.then))
            yield from _settled(lowerer, replace(part.only(~taken), dist=dist.otherwise))
            return
    yield part


def value_term(dataset: Dataset, node: Node) -> Term:
    return terms.NodeValue(dataset.layout.plates.closure(node.plates), node.level_of, node.name, node.position)
