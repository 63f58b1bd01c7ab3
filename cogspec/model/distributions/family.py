"""The record that describes a distribution, and how its arguments are spelled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from cogspec.ir.core import Op, const

type Parameters = Any
"""A namespace of a distribution's canonical parameters: array operations, or NumPy arrays when drawing."""
type Interval = tuple[Op | None, Op | None]
"""Inclusive bounds; None is unbounded."""


@dataclass(frozen=True)
class Slot:
    """One argument, which has several names where tools disagree on the parameterisation."""

    names: tuple[str, ...]
    positional: str | None
    optional: bool


@dataclass(frozen=True)
class Signature:
    name: str
    spelling: str
    """As in the manual: `/` separates alternatives, `=` marks a name that is required, `?` an optional argument."""

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        slots = []
        for argument in filter(None, self.spelling.split(", ")):
            words = argument.removesuffix("?").split(" / ")
            positional = next((word for word in words if not word.endswith("=")), None)
            slots.append(Slot(tuple(word.removesuffix("=") for word in words), positional, argument.endswith("?")))
        return tuple(slots)

    def __str__(self) -> str:
        return f"{self.name}({self.spelling.replace('?', '')})"


@dataclass(frozen=True)
class Family(Signature):
    """A distribution of one number."""

    log_density: Callable[[Op, Parameters], Op]
    """Fully normalised. It may assume valid parameters and a value in the support."""
    draw: Callable[[np.random.Generator, int, Parameters], Any] | None = None
    """Without it, draws come from inverting the integrated density."""
    canonical: Callable[..., dict[str, Op]] = dict
    """From the arguments as the user named them to the parameters that the other fields use."""
    valid: Callable[[Parameters], Op] = lambda _: const(True)
    support: Callable[[Parameters], Interval] = lambda _: (None, None)
    open_support: bool = False
    """Whether the bounds themselves are impossible."""
    discrete: bool = False
    log_mass: Callable[[Op | None, Op | None, Parameters], Op] | None = None
    """The log probability of an interval in the support. Without it, the density is summed or integrated."""
    location_scale: Callable[[Parameters], tuple[Op, Op]] | None = None
    """Lets the compiler move between centred and non-centred forms."""
    on_log_scale: bool = False
    """Whether `location_scale` describes the value's logarithm."""
    requires: Callable[[Op, Parameters], list[tuple[Op, Op, Op]]] = lambda x, p: []
    """Triples (where, smaller, larger): inequalities that an observed value imposes, beyond the support."""

    def parameters(self, arguments: dict[str, Op]) -> Parameters:
        return SimpleNamespace(**self.canonical(**arguments))
