"""What a backend provides, and how one is found."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from importlib.metadata import EntryPoint, distribution, entry_points
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from cogspec.errors import InputError, listing, shortened, suggest
from cogspec.inference.nuts import MOST_DEPTH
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
    depth: int = MOST_DEPTH
    """How many times a trajectory may double. A pilot run asks for less, and a backend may ignore that."""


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

    def of(self, chains: Array, draws: slice = slice(None)) -> "Trace":
        return Trace(*(getattr(self, field.name)[chains, draws] for field in fields(Trace)))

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
    """It may also have `native_model(program, tuning)`, and a `dialect` for `export`."""

    libraries: tuple[str, ...]
    """The distributions whose versions a run records."""

    def compile(self, program: Program, device: str = "cpu") -> Engine:
        """The device is cpu or gpu. One that the backend cannot use is an `InputError`."""


def backend_names() -> list[str]:
    return sorted({entry.name for entry in entry_points(group=_GROUP)}, key=lambda n: (n != DEFAULT_BACKEND, n))


def _entry(name: str) -> EntryPoint:
    """Cogspec's own, if a plugin has taken the same name."""
    found = entry_points(group=_GROUP, name=name)
    if not found:
        hint = suggest(name, backend_names()) or f"the installed ones are {listing(backend_names())}"
        raise InputError(f"there is no backend {name}", hint=hint)
    return min(found, key=lambda entry: _package(entry) != "cogspec")


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def load_backend(name: str) -> Backend:
    entry = _entry(name)
    try:
        backend = entry.load()()
        if lacking := [member for member in ("libraries", "compile") if not hasattr(backend, member)]:
            raise AttributeError(f"{entry.value} has no {' and no '.join(lacking)}")
        for library in backend.libraries:
            distribution(library)
    except (Exception, SystemExit) as error:
        message = f"the backend {name} is installed but does not load: {describe_failure(error)}"
        raise InputError(message, hint=f"mend or uninstall the package {_package(entry)}") from error
    return backend


def optional_member(name: str, member: str, purpose: str) -> Any:
    """A part of the contract that a backend may leave out."""
    if not hasattr(backend := load_backend(name), member):
        raise InputError(f"the backend {name} cannot {purpose}: it has no {member}")
    return getattr(backend, member)


@contextmanager
def blaming_plugin(name: str) -> Iterator[None]:
    """Turns a plugin's failure into a message. One of cogspec's own backends is a bug, unless it lacks a library."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if _package(_entry(name)) == "cogspec" and not isinstance(error, ImportError):
            raise
        hint = f"choose another backend; `python -m cogspec.conformance {name}` tests this one"
        raise InputError(f"the backend {name} failed: {describe_failure(error)}", hint=hint) from error


def describe_failure(error: BaseException) -> str:
    """On one line, with the place that raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    place = f" (at {Path(frames[-1].filename).name}:{frames[-1].lineno})" if len(frames) > 1 else ""
    return f"{type(error).__name__}: {shortened(str(error), 300)}{place}"
