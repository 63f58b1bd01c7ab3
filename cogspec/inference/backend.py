"""What a backend provides, and how one is found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from importlib.metadata import entry_points
from typing import Protocol

import numpy as np

from cogspec.errors import InputError, listing, suggest
from cogspec.ir.primitives import Array
from cogspec.passes.program import Program, Tuning

DEFAULT_BACKEND = "numpyro"
_GROUP = "cogspec.backends"

type Density = Callable[[Array], tuple[float, Array]]
"""From a whole position to the log density and its gradient in the free sites."""


@dataclass(frozen=True)
class Setup:
    seed: int
    warmup: int
    target_accept: float
    tuning: Tuning
    is_retry: bool = False
    """An earlier attempt mixed badly, so a more costly adaptation is worth while."""


@dataclass(frozen=True, eq=False)
class Trace:
    """Every array is (chains, draws), and positions have one axis more."""

    positions: Array
    log_density: Array
    diverging: Array
    steps: Array

    def __len__(self) -> int:
        return self.positions.shape[1]

    @property
    def columns(self) -> Array:
        """The positions as the NumPy evaluator takes them: (size, draws of one chain after another)."""
        return np.ascontiguousarray(self.positions.reshape(self.log_density.size, self.positions.shape[-1]).T)

    @staticmethod
    def join(traces: Sequence["Trace"], axis: int = 1) -> "Trace":
        return Trace(*(np.concatenate([getattr(trace, f.name) for trace in traces], axis) for f in fields(Trace)))


class Chains(Protocol):
    def extend(self, draws: int) -> Iterator[Trace]:
        """This many more draws a chain, in as many pieces as it likes. Pieces survive an interruption."""


class Engine(Protocol):
    def density(self, tuning: Tuning) -> Density: ...

    def start(self, positions: Array, setup: Setup) -> Chains:
        """One chain from each row. The core never calls this for a program with held sites."""


class Backend(Protocol):
    libraries: tuple[str, ...]
    """The distributions whose versions a run records."""

    def compile(self, program: Program, device: str = "cpu") -> Engine:
        """The device is cpu or gpu. One that the backend cannot use is an `InputError`."""

    def native_model(self, program: Program, tuning: Tuning) -> object:
        """The program as the library's own kind of model."""


def backend_names() -> list[str]:
    return sorted({entry.name for entry in entry_points(group=_GROUP)}, key=lambda n: (n != DEFAULT_BACKEND, n))


def load_backend(name: str) -> Backend:
    found = entry_points(group=_GROUP, name=name)
    if not found:
        hint = suggest(name, backend_names()) or f"the installed ones are {listing(backend_names())}"
        raise InputError(f"there is no backend {name}", hint=hint)
    try:
        return next(iter(found)).load()()
    except Exception as error:
        raise InputError(f"the backend {name} is installed but does not load: {error!r}") from error
