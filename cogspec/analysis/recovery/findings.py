"""What a study's fits show, taken together: accuracy, calibration, and which model wins."""

import math
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogspec.analysis.recovery import uniformity
from cogspec.analysis.recovery.study import FIGURES, LOG_LIKELIHOOD, FitKey, Outcome, Study, Tracked
from cogspec.ir.primitives import Array

LEVEL = 0.01
"""The chance that a study of correct fits fails calibration anywhere."""
MOST_FAILED = 0.1
ACCURACY = ("bias", "bias_se", "rmse", "correlation", "coverage_50", "coverage_95", "hit_rate")


@dataclass(frozen=True, eq=False)
class NodeRecovery:
    name: str
    tracked: Tracked
    figures: dict[str, Array]
    """Each is (fits, cells)."""

    def accuracy(self, cell: int | None = None) -> dict[str, float]:
        """Of one cell, or pooled over all. NaN where a figure does not apply."""
        own = {key: values if cell is None else values[:, [cell]] for key, values in self.figures.items()}
        truth, estimate, found = own["truth"], own["estimate"], dict.fromkeys(ACCURACY, math.nan)
        if not (is_known := ~np.isnan(truth + estimate)).any():
            return found
        if self.tracked.levels:
            return found | {"hit_rate": float((truth == estimate)[is_known].mean())}
        with warnings.catch_warnings(action="ignore"):
            # The cells of one fit share its errors, so the standard error is over fits.
            errors = np.nanmean((estimate - truth)[is_known.any(axis=1)], axis=1)
            x, y = truth[is_known], estimate[is_known]
            found |= {"bias": errors.mean(), "bias_se": errors.std(ddof=1) / errors.size**0.5}
            found["rmse"] = np.sqrt(np.mean((y - x) ** 2))
            found["correlation"] = np.corrcoef(x, y)[0, 1] if np.ptp(x) > 0 and np.ptp(y) > 0 else math.nan
        for key, lower, upper in (("coverage_50", "q25", "q75"), ("coverage_95", "q2.5", "q97.5")):
            slack = 1e-12 * np.abs(truth)
            found[key] = ((own[lower] - slack <= truth) & (truth <= own[upper] + slack))[is_known].mean()
        return {key: float(value) for key, value in found.items()}

    @cached_property
    def ranked_cells(self) -> Array:
        return np.flatnonzero(~np.isnan(self.figures["rank"]).all(axis=0))

    @property
    def ranks(self) -> Array:
        return self.figures["rank"][:, self.ranked_cells]

    @cached_property
    def test(self) -> tuple[float, int]:
        """The node's own p-value, and the column of `ranks` that strays furthest."""
        return uniformity.node_p(self.ranks)


@dataclass(frozen=True, eq=False)
class Pairing:
    """The fits of one spec to the data of another, or to its own."""

    generator: str
    fitted: str
    outcomes: list[Outcome]
    nodes: dict[str, NodeRecovery]
    no_calibration: str | None


@dataclass(frozen=True, eq=False)
class Confusion:
    wins: Array
    """(generators, fitted)"""
    undecided: Array
    """For each generator, the simulations in which some model has no score."""


@dataclass(frozen=True, eq=False)
class Findings:
    study: Study
    outcomes: Mapping[FitKey, Outcome]

    @cached_property
    def failures(self) -> Counter[str]:
        return Counter(outcome.failure for outcome in self.outcomes.values() if outcome.failure)

    @property
    def unfinished(self) -> int:
        return len(self.study.keys) - len(self.outcomes)

    @cached_property
    def pairings(self) -> list[Pairing]:
        return [self._pairing(*pair) for pair in self.study.pairs]

    def _pairing(self, generator: int, fitted: int) -> Pairing:
        study, nodes = self.study, {}
        outcomes = [own for key, own in self.outcomes.items() if (key.generator, key.fitted) == (generator, fitted)]
        tracked = study.tracked[generator] | {LOG_LIKELIHOOD: Tracked([LOG_LIKELIHOOD], 1, True, None)}
        for name, own in tracked.items():
            if found := [outcome.estimates[name] for outcome in outcomes if name in outcome.estimates]:
                nodes[name] = NodeRecovery(name, own, dict(zip(FIGURES, np.stack(found, axis=1), strict=True)))
        nodes = {name: node for name, node in nodes.items() if node.ranked_cells.size}
        if reason := study.no_calibration[generator]:
            nodes.pop(LOG_LIKELIHOOD, None)
        return Pairing(study.generators[generator].name, study.fitted[fitted].name, outcomes, nodes, reason)

    @cached_property
    def tested(self) -> list[NodeRecovery]:
        return [node for pairing in self.pairings if not pairing.no_calibration for node in pairing.nodes.values()]

    def adjusted_p(self, node: NodeRecovery) -> float:
        """Allowing for every test in the study. NaN if the node is not tested."""
        return min(1.0, len(self.tested) * node.test[0]) if node in self.tested else math.nan

    @property
    def miscalibrated(self) -> list[NodeRecovery]:
        return [node for node in self.tested if self.adjusted_p(node) <= LEVEL]

    @property
    def calibrated(self) -> bool | None:
        return not self.miscalibrated if self.tested else None

    @cached_property
    def confusion(self) -> Confusion | None:
        if len(self.study.fitted) < 2:
            return None
        scores = np.full((len(self.study.generators), len(self.study.fitted), self.study.simulations), np.nan)
        for key, outcome in self.outcomes.items():
            scores[key.generator, key.fitted, key.number - 1] = math.nan if outcome.score is None else outcome.score
        is_decided = ~np.isnan(scores).any(axis=1)
        is_best = (scores == scores.max(axis=1, keepdims=True)) & is_decided[:, None]
        wins = (is_best / np.maximum(is_best.sum(axis=1, keepdims=True), 1)).sum(axis=2)
        return Confusion(wins, (~is_decided).sum(axis=1))

    @property
    def too_many_failed(self) -> bool:
        undecided = self.confusion.undecided.max() / self.study.simulations if self.confusion else 0.0
        return bool(max(self.failures.total() / max(1, len(self.outcomes)), undecided) > MOST_FAILED)

    @property
    def passed(self) -> bool:
        return not (self.unfinished or self.miscalibrated or self.too_many_failed)
