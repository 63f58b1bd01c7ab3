"""Lowers the deterministic nodes that depend on their own past, as learning rules do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cogspec.data import keys
from cogspec.data.cells import Coordinates, Layout
from cogspec.errors import InputError
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_number, variable
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import ANYTHING, FINITE, Range, is_finite
from cogspec.ir.recurrence import OutOfReach, Unknown, solve
from cogspec.model.terms import Previous
from cogspec.passes.frame import Frame

if TYPE_CHECKING:
    from cogspec.passes.lowering import Lowerer


@dataclass(frozen=True)
class Clock:
    """Numbers the steps in which cells can be computed, for all subjects at once."""

    layout: Layout
    looks: tuple[Previous, ...]

    def steps(self, coordinates: Coordinates) -> Array:
        steps = np.zeros((), dtype=np.int64)
        for over in dict.fromkeys(look.over for look in self.looks if look.over in coordinates):
            kept = [look.by for look in self.looks if look.over == over]
            by = tuple(name for name in kept[0] if all(name in own for own in kept))
            steps = steps + self.layout.grouping(over, by).ranks[coordinates[over]]
        return steps


def is_looked_at(layout: Layout, look: Previous, coordinates: Coordinates) -> Array:
    """Whether a level follows."""
    grouping = layout.grouping(look.over, look.by)
    return (grouping.ranks + 1 < np.bincount(grouping.groups)[grouping.groups])[coordinates[look.over]]


def _summed(lowerer: "Lowerer", look: Previous) -> list[str]:
    return [name for name in lowerer.states if name in lowerer.graph.sources(look.operand)]


def read_past(lowerer: "Lowerer", look: Previous, frame: Frame) -> Op:
    """The operand at the frame's cells. Its vector has every cell for each state of the nodes being summed out."""
    domain = lowerer.layout.domain(look.plates)
    axes = [lowerer.states[name] for name in _summed(lowerer, look)]
    parts = [(frame.coordinates[states.axis], len(states.table)) for states in axes]
    places = keys.combine([*parts, (domain.position(frame.coordinates), domain.size)])
    return shapes.take(lowerer.pasts[look] if look in lowerer.pasts else lowerer.solved(look), places)


def solve_cycle(lowerer: "Lowerer", looks: tuple[Previous, ...]) -> dict[Previous, Op]:
    """The vector of each look's operand."""
    unknowns = list(_unknowns(lowerer, looks, FINITE))
    if not all(is_finite(unknown.definition.range) for unknown in unknowns):
        unknowns = list(_unknowns(lowerer, looks, ANYTHING))
    try:
        return dict(zip(looks, solve(unknowns), strict=True))
    except OutOfReach:
        raise InputError(
            "a node that depends on its own past may reach other levels of that plate only through previous(...)",
            looks[0].position,
            hint=f"keep a running sum or a saved value in a node of its own, carried along {looks[0].over} by previous",
        ) from None


def _unknowns(lowerer: "Lowerer", looks: tuple[Previous, ...], bounds: Range) -> Iterable[Unknown]:
    layout, clock = lowerer.layout, Clock(lowerer.layout, looks)
    summed = _summed(lowerer, looks[0])
    frames = {look: lowerer.frame(look.plates, summed=summed) for look in looks}
    sizes = {look: (*frames[look].states.values(), layout.domain(look.plates).size) for look in looks}
    pasts = {look: variable(f"past {n}", (int(np.prod(sizes[look])),), bounds) for n, look in enumerate(looks)}
    inner = lowerer.with_pasts(pasts, clock)
    for look, frame in frames.items():
        at, shape = frame.coordinates, sizes[look]
        wanted = is_looked_at(layout, look, at)
        definition = as_number(inner.where_wanted(look.operand, frame, wanted))
        others = layout.plates.innermost(look.plates - layout.plates.closure([look.over]))
        groups = layout.grouping(look.over, look.by).groups
        lanes = keys.combine(
            [
                *((at[axis], count) for axis, count in frame.states.items()),
                *((at[plate], len(layout.levels[plate])) for plate in others),
                (groups[at[look.over]], int(groups.max()) + 1),
            ]
        )
        steps = np.broadcast_to(np.where(wanted, clock.steps(at), -1), shape).ravel()
        lanes = keys.distinct(np.broadcast_to(lanes, shape).ravel())[1]
        yield Unknown(pasts[look], shapes.flat(definition, shape), steps, lanes)
