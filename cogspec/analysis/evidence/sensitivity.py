"""Power-scaling (Kallioinen et al., 2024): how a posterior moves when the prior or the likelihood is strengthened."""

import warnings
from dataclasses import dataclass

import numpy as np

from cogspec.analysis.evidence.source import posterior_cells
from cogspec.analysis.results import MOST_LISTED_CELLS, Results
from cogspec.errors import InputError
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, variables_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array

SENSITIVE = 0.05


@dataclass(frozen=True)
class Sensitivity:
    name: str
    prior: float
    likelihood: float

    @property
    def diagnosis(self) -> str:
        if self.prior < SENSITIVE:
            return ""
        return "prior and data conflict" if self.likelihood >= SENSITIVE else "the prior outweighs the data"


def power_scaling(results: Results) -> list[Sensitivity]:
    """For each cell of the continuous nodes that the summary lists."""
    import xarray as xr
    from arviz_stats import psense

    if not results.converged:
        raise InputError("the fit did not converge, so its sensitivity would mean nothing")
    group, nodes = results.groups["posterior"], results.dataset.graph.nodes
    names, draws = [], []
    for name, cells in group.nodes.items():
        is_listed = cells.positions.size <= MOST_LISTED_CELLS and name not in results.record.unidentified
        if is_listed and not (nodes[name].is_discrete or nodes[name].level_of):
            for position, own in zip(cells.positions, group.by_chain(name), strict=True):
                if np.isfinite(own).all() and np.ptp(own) > 0:
                    names.append(results.dataset.element(name, position))
                    draws.append(own)
    if not names:
        return []
    posterior, figures = xr.Dataset({"x": (("element", "chain", "draw"), np.array(draws))}), []
    for component, logs in zip(("prior", "likelihood"), _log_components(results), strict=True):
        if np.ptp(logs) < 1e-9:
            figures.append([0.0] * len(names))
            continue
        scaled = xr.Dataset({"all": (("chain", "draw"), logs)})
        tree = xr.DataTree.from_dict({"posterior": posterior, f"log_{component}": scaled})
        with warnings.catch_warnings(action="ignore"):
            figures.append(psense(tree, group=component)["x"].to_numpy().tolist())
    return [Sensitivity(*row) for row in zip(names, *figures, strict=True)]


def _log_components(results: Results) -> tuple[Array, Array]:
    """The priors of the nodes with no stochastic parent, and the likelihood with discrete nodes summed out.

    A hierarchy's lower levels are left unscaled, since scaling both levels would count the change twice.
    """
    compiled, heights = results.compiled, results.stats["lp"]
    top: Op = as_op(0.0)
    every: Op = as_op(0.0)
    summed = {name for found in compiled.sums for name in found.nodes}
    for part, terms in compiled.pruned.densities.items():
        name, used = part.node.name, variables_of(terms).keys()
        if not part.is_evidence and name not in summed and not used & summed:
            every += shapes.total(terms)
            top += shapes.total(terms) if used <= {name} else 0.0
    drawn = posterior_cells(results, compiled, variables_of(every))
    found = Evaluator([top, every])({name: cells.values for name, cells in drawn.items()}, heights.size)
    prior, latent = (values.reshape(heights.shape) for values in found)
    if not np.isfinite(latent).all():
        raise InputError("some draws lie on a bound where the prior's density is infinite, so it cannot be scaled")
    return prior, heights - latent
