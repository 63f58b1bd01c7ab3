"""What a backend receives: a log density over unconstrained vectors, with no plates left."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from cogspec.ir.core import Op
from cogspec.ir.primitives import Array

type Tuning = Mapping[str, Array]
"""Values for a program's tunable inputs."""


@dataclass(frozen=True, eq=False)
class Program:
    """A position is the free sites end to end, and then the held ones."""

    free: dict[str, int]
    """The sites that NUTS samples, with their lengths."""
    held: dict[str, int]
    """The sites that stay fixed during a NUTS transition, and that Metropolis updates."""
    tuning: dict[str, Array]
    """Inputs that reshape the free sites but leave the posterior alone, with their first values."""
    factors: dict[str, Op]
    """The terms of the log density, by node. Every constant and Jacobian is in them."""
    log_density: Op
    values: dict[str, Op]
    """Each sampled node as a vector over all its cells. Only the latent cells are meaningful."""

    @cached_property
    def slices(self) -> dict[str, slice]:
        sizes = self.free | self.held
        ends = accumulate(sizes.values())
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def free_size(self) -> int:
        return sum(self.free.values())

    @property
    def size(self) -> int:
        return self.free_size + sum(self.held.values())

    def inputs(self, positions: Array, tuning: Tuning) -> dict[str, Array]:
        """The NumPy evaluator's inputs, from positions of shape (size, draws)."""
        sites = {name: positions[place] for name, place in self.slices.items()}
        return sites | {name: value[:, None] for name, value in tuning.items()}
