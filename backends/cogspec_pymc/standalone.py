"""The sampler of an exported script. `export` copies these definitions as text, and nothing imports them."""

import warnings
from collections.abc import Callable
from typing import Any

import arviz as az
import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep


class Walks(BlockedStep):
    """Metropolis steps for the sites that have no gradient."""

    name = "walks"
    stats_dtypes_shapes: dict = {"moves": (int, [])}

    def __init__(self, vars: list, walks: dict, propose: Callable, **_: Any) -> None:
        self.vars, self.walks, self.propose = vars, walks, propose
        self.logp, self.rng = pm.modelcontext(None).compile_logp(), np.random.default_rng()

    def step(self, point: dict) -> tuple[dict, list]:
        current, moves = self.logp(point), 0
        for name, walk in self.walks.items():
            for random in self.rng.random((walk["updates"], 5)):
                moved = point | {name: self.propose(np, walk, point[name], random[1:])}
                # Sitting some updates out keeps two equally likely values from alternating for ever.
                if np.minimum((proposed := self.logp(moved)) - current, 0) > np.log(random[0] / 0.9):
                    point, current, moves = moved, proposed, moves + 1
        return point, [{"moves": moves}]


def metropolis(model: Callable, walks: dict, propose: Callable) -> Callable:
    return lambda built: Walks([built.rvs_to_values[built[name]] for name in walks], walks=walks, propose=propose)


def sample(model: Callable, names: list, starts: Any, steps: Callable | None, **settings: Any) -> tuple[dict, int]:
    """The draws of each named site, shaped (chains, draws, cells), and the number of divergent transitions.

    Chains are jittered around one start. A list of starts is kept as it is, and then PyMC's own NUTS runs.
    """
    chains, is_listed = settings["chains"], isinstance(starts, list)
    with model() as built:
        trace = pm.sample(
            settings["draws"],
            tune=settings["warmup"],
            chains=chains,
            random_seed=settings["seed"],
            target_accept=settings["target_accept"],
            step=steps(built) if steps else None,
            initvals=[starts[chain % len(starts)] for chain in range(chains)] if is_listed else starts,
            init="adapt_diag" if is_listed else "auto",
            compute_convergence_checks=False,
        )
    found = dict(trace.posterior.data_vars)
    if later := [name for name in names if name not in found]:
        with model(predict=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The effect of Potentials")  # they have already shaped the draws
            drawn = pm.sample_posterior_predictive(trace, var_names=later, random_seed=settings["seed"] + 1)
        found |= drawn.posterior_predictive.data_vars
    draws = {name: found[name].to_numpy().reshape(chains, settings["draws"], -1) for name in names}
    return draws, int(trace.sample_stats["diverging"].sum())


def diagnose(draws: np.ndarray) -> tuple[float, float]:
    """The effective sample size and R-hat of one cell's (chains, draws)."""
    return az.ess(draws), az.rhat(draws)
