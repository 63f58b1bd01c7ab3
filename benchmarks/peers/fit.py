"""One peer's timed process: samples, summarises, and doubles the draws until the fit has converged.

A peer is charged as little as a user could pay. Its data arrive as arrays, its chains continue instead of starting
again, it recovers no discrete node, and cogspec's NumPy diagnostics spare it the import of ArviZ.
"""

import argparse
import json
import pickle
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np

from cogspec.inference.diagnostics import mixing
from peers.suite import CASES, Case

MOST_DIVERGENT = 0.005
MOST_KEPT = 2000
"""Draws a chain. Longer runs are thinned, so that a slowly mixing peer does not pay to store and rank them all."""
MOST_LISTED = 200
HIGHER_ACCEPTS = (0.95, 0.99)

type Draws = dict[str, np.ndarray]
"""Each array is (chains, draws, ...)."""


@dataclass(frozen=True)
class Job:
    """An engine's module has `Chains(job)`, whose `extend(count, thin)` returns draws and their divergent share."""

    case: Case
    data: dict
    seed: int
    target_accept: float
    cache: Path
    expert_folder: Path | None

    @property
    def judged(self) -> list[str]:
        return self.case.judged.split()


def summarise(draws: Draws) -> dict:
    ess, rhat, is_mixed, parameters = [], [], True, {}
    for name, values in draws.items():
        values = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
        found = mixing(np.ascontiguousarray(values))
        is_mixed = is_mixed and not (found.is_poor | np.isnan(found.rhat)).any()
        ess.append(np.nan_to_num(found.ess).min())
        rhat.append(np.nan_to_num(found.rhat, nan=np.inf).max())
        if len(values) <= MOST_LISTED:
            parameters[name] = np.c_[values.mean(axis=(1, 2)), values.std(axis=(1, 2)), found.ess_bulk].tolist()
    return {"converged": is_mixed, "ess": min(ess), "rhat": max(rhat), "parameters": parameters}


def fit(engine: str, job: Job, first_draws: int, rounds: int, verdict: Path) -> None:
    """Rewrites the verdict after each round, because the process may be stopped in the next."""
    start = import_module(f"peers.{engine}_engine").Chains
    chains, draws, total, thin, share = start(job), {}, 0, 1, 0.0
    for _ in range(rounds):
        count = total or first_draws
        if total and (total + count) // thin > MOST_KEPT:
            draws, thin = {name: values[:, ::2] for name, values in draws.items()}, 2 * thin
        more, more_share = chains.extend(count, thin)
        draws = {name: np.concatenate([draws[name], new], axis=1) if draws else new for name, new in more.items()}
        share, total = (share * total + float(more_share) * count) / (total + count), total + count
        summary = summarise(draws)
        is_mixed = summary["converged"]
        summary |= {"converged": is_mixed and share <= MOST_DIVERGENT, "draws": total, "divergent": share}
        verdict.with_suffix(".part").write_text(json.dumps(summary | {"target_accept": job.target_accept}))
        verdict.with_suffix(".part").replace(verdict)
        higher = [accept for accept in HIGHER_ACCEPTS if accept > job.target_accept]
        if share > MOST_DIVERGENT and higher:
            job = replace(job, target_accept=higher[0])
            chains, draws, total, thin, share = start(job), {}, 0, 1, 0.0
        elif summary["converged"] or (is_mixed and share > 2 * MOST_DIVERGENT):
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["jags", "stan", "pymc", "numpyro"])
    parser.add_argument("model", choices=CASES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--expert-folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    case, data = CASES[options.model], pickle.loads(options.data.read_bytes())
    job = Job(case, data, options.seed, case.target_accept, options.cache, options.expert_folder)
    fit(options.engine, job, options.draws, options.rounds, Path("verdict.json"))


if __name__ == "__main__":
    main()
