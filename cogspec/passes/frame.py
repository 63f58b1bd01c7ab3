"""The cells at which a term is to be computed."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cogspec.data import keys
from cogspec.data.cells import Layout
from cogspec.ir import shapes
from cogspec.ir.core import Op, Shape, const
from cogspec.ir.primitives import Array

_STEP = "step of the cycle"


@dataclass(frozen=True, eq=False)
class Frame:
    """Cells lie along the last axis. Each plate that is being summed over adds an axis in front.

    The state of a discrete node that is being summed out is such an axis too, under a name that no plate can have.
    """

    layout: Layout
    coordinates: dict[str, Array]
    rank: int
    states: dict[str, int] = field(default_factory=dict)
    """The number of states along each state axis."""
    gate: Op | None = None
    """Where the result will be used, if that depends on a parameter."""
    memo: dict[Any, Any] = field(default_factory=dict)

    def moved(self, coordinates: dict[str, Array], rank: int | None = None) -> "Frame":
        return Frame(self.layout, self.coordinates | coordinates, rank or self.rank, self.states, self.gate)

    def gated(self, gate: Op, steps: Array | None = None) -> "Frame":
        """Inside a cycle, cells at different `steps` never share a gate, since it is known only at their own step."""
        both = gate if self.gate is None else self.gate & gate
        if steps is None or _STEP in self.states:
            return Frame(self.layout, self.coordinates, self.rank, self.states, both)
        states = self.states | {_STEP: int(steps.max()) + 1}
        return Frame(self.layout, self.coordinates | {_STEP: steps}, self.rank, states, both)

    def at(self, plate: str, levels: Array, rank: int | None = None) -> "Frame":
        return self.moved(self.layout.with_ancestors(plate, levels), rank)

    def members(self, plate: str, by: tuple[str, ...]) -> Array:
        """The plate's levels within each cell's group, along a new first axis and padded with -1."""
        groups = self.layout.group_of(plate, by, self.coordinates)
        members = self.layout.grouping(plate, by).members[
            :, groups.reshape((1,) * (self.rank - groups.ndim) + groups.shape)
        ]
        return members[: max(1, int((members >= 0).any(axis=tuple(range(1, members.ndim))).sum()))]

    def across(self, plate: str, by: tuple[str, ...]) -> tuple["Frame", Array]:
        """The frame with a first axis along the plate, and where that axis holds a real level and not padding."""
        if ("across", plate, by) not in self.memo:
            members = self.members(plate, by)
            self.memo["across", plate, by] = self.at(plate, padded(members), self.rank + 1), members >= 0
        return self.memo["across", plate, by]

    def narrowed(self, axes: Collection[str], wanted: Array | None = None) -> tuple["Frame", Callable[[Op], Op]]:
        """A frame with each wanted combination of these axes once, and the function that spreads its results back.

        Cells that are not wanted receive another cell's value, so that nothing undefined is ever computed.
        """
        if wanted is not None:
            return self._narrow(axes, wanted)
        if (key := frozenset(axes)) not in self.memo:
            self.memo[key] = self._narrow(axes, None)
        return self.memo[key]

    def distinct(self, axes: Collection[str], wanted: Array | None = None) -> tuple["Frame", Array]:
        """A frame with each wanted combination of these axes once along a single axis, and each cell's place in it."""
        axes = [*axes, _STEP] if _STEP in self.states else axes
        key = self._key(axes)
        chosen = np.flatnonzero(np.ones(key.shape, dtype=bool) if wanted is None else _any_onto(wanted, key.shape))
        first, inverse = keys.distinct(key.ravel()[chosen])
        places = np.zeros(key.shape, dtype=np.int64)
        places.flat[chosen] = inverse
        kept = {axis: np.broadcast_to(self.coordinates[axis], key.shape).ravel()[chosen[first]] for axis in axes}
        gate = None
        if self.gate is not None:
            gate = self.gate if wanted is None else self.gate & const(wanted)
            shape = np.broadcast_shapes(gate.shape, key.shape)
            gate = shapes.segment_sum(shapes.flat(gate, shape), np.broadcast_to(places, shape).ravel(), first.size) > 0
        return Frame(self.layout, kept, 1, self.states, gate), places

    def _key(self, axes: Collection[str]) -> Array:
        plates = self.layout.plates.innermost([axis for axis in self.layout.plates if axis in axes])
        parts = [(self.coordinates[axis], count) for axis, count in self.states.items() if axis in axes]
        key = keys.combine([*parts, *((self.coordinates[p], len(self.layout.levels[p])) for p in plates)])
        return np.broadcast_to(key, np.broadcast_shapes(key.shape, *(self.coordinates[axis].shape for axis in axes)))

    def _narrow(self, axes: Collection[str], wanted: Array | None) -> tuple["Frame", Callable[[Op], Op]]:
        frame, places = self.distinct(axes, wanted)
        count = int(places.max()) + 1
        if count == places.size:
            return self, lambda x: x
        return frame, lambda x: shapes.take(x if x.size == 1 else shapes.broadcast(x, (count,)), places)


def padded(members: Array) -> Array:
    """Padding repeats a real level, whose value is then masked."""
    return np.where(members >= 0, members, np.maximum(members[:1], 0))


def _any_onto(mask: Array, shape: Shape) -> Array:
    full = np.broadcast_to(mask, np.broadcast_shapes(mask.shape, shape))
    target = (1,) * (full.ndim - len(shape)) + shape
    return full.any(axis=tuple(axis for axis, size in enumerate(target) if size == 1), keepdims=True).reshape(shape)


def compact(values: Array) -> Op:
    """A constant with length 1 along every axis where it does not vary."""
    values = np.asarray(values)
    for axis in range(values.ndim):
        first = values.take([0], axis=axis)
        if values.shape[axis] > 1 and np.array_equal(values.take([-1], axis=axis), first) and np.all(values == first):
            values = first
    return const(values.reshape(()) if values.size == 1 else values)
