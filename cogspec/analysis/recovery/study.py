"""What a recovery study keeps: its description, and the outcome of each fit."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cogspec.ir.primitives import Array

FORMAT_VERSION = 1
RANKS = 100
"""A true value is ranked among 99 draws, so its rank is one of 0 to 99."""
QUANTILES = {"q2.5": 0.025, "q25": 0.25, "q75": 0.75, "q97.5": 0.975}
FIGURES = ("truth", "estimate", "sd", *QUANTILES, "rank")
LOG_LIKELIHOOD = "log likelihood"
"""The test quantity that depends on the data. No node can have this name."""
CRITERIA = {"evidence": "marginal likelihood", "loo": "elpd_loo"}


class FitKey(NamedTuple):
    generator: int
    fitted: int
    """Places in the study's lists of specs."""
    number: int
    """Of the simulation, from 1."""


@dataclass(frozen=True)
class Tracked:
    """A node whose estimates are kept."""

    elements: list[str]
    size: int
    """The node's cells, of which `elements` may be only some."""
    is_derived: bool
    levels: list[str] | None
    """The labels, if its values are levels. Its figures are then places in this list."""


@dataclass(frozen=True)
class Candidate:
    name: str
    title: str
    spec: dict[str, Any]
    data_hash: str


@dataclass(frozen=True)
class Study:
    """The contents of study.json."""

    generators: list[Candidate]
    fitted: list[Candidate]
    pairs: list[list[int]]
    """The generators and fitted specs whose parameters are compared."""
    tracked: list[dict[str, Tracked]]
    """For each generator."""
    seed: int
    settings: dict[str, Any]
    version: str
    simulations: int
    """For each generator. Alone among the settings, it may change when a study is resumed."""
    no_calibration: list[str | None]
    """For each generator, the reason why calibration does not apply."""
    notes: list[str]
    format_version: int = FORMAT_VERSION

    @property
    def identity(self) -> dict[str, Any]:
        """What must be equal for two fits to belong together, by the words that name it to a user."""
        sides = self.generators, self.fitted
        return {
            "release of cogspec": self.version,
            "spec": [[[each.name, each.spec] for each in side] for side in sides] + [self.pairs],
            "seed": self.seed,
            **{f"setting of {name}": value for name, value in self.settings.items()},
            "set of data": [[each.data_hash for each in side] for side in sides],
        }

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.identity, sort_keys=True).encode()).hexdigest()

    @property
    def keys(self) -> list[FitKey]:
        """Simulation by simulation, so that a study that is cut short is still balanced."""
        return [
            FitKey(generator, fitted, number)
            for number in range(1, self.simulations + 1)
            for generator in range(len(self.generators))
            for fitted in range(len(self.fitted))
        ]


@dataclass(frozen=True, eq=False)
class Outcome:
    key: FitKey
    failure: str | None = None
    """One of a few short phrases, so that failures can be counted by kind."""
    detail: str = ""
    estimates: dict[str, Array] = field(default_factory=dict)
    """For each node, (figures, tracked cells)."""
    score: float | None = None
    """The log marginal likelihood or elpd_loo, where models are compared."""
    draws: int = 0
    divergences: int = 0
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
