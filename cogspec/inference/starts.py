"""Jittered starting points with a finite density."""

import numpy as np

from cogspec.errors import InputError
from cogspec.inference.metropolis import propose
from cogspec.ir import shapes
from cogspec.ir.core import as_number, work_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.functions import is_finite_number
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled
from cogspec.passes.program import Tuning

_CANDIDATES = 16
_SEARCH_WORK = 3e9
"""The most array elements that the search for a finite density computes."""
_MOST_ROUNDS = 400


def jittered(compiled: Compiled, chains: int, rng: np.random.Generator) -> Array:
    """Chains start in mirrored pairs, so that a posterior with swapped labels shows both of its modes."""
    program = compiled.program
    half = rng.uniform(-1, 1, ((chains + 1) // 2, program.size))
    positions = np.stack([half, -half], axis=1).reshape(2 * len(half), program.size)[:chains].T
    for walk in compiled.walks:
        if walk.held.move != "real":
            positions[program.slices[walk.held.site.attrs[0]]] = walk.held.start.reshape(-1, 1)
    for _ in range(20 if compiled.walks else 0):
        positions[program.free_size :] = _mutated(compiled, positions, 0.3, rng)[program.free_size :]
    return positions.T


def _mutated(compiled: Compiled, positions: Array, rate: Array | float, rng: np.random.Generator) -> Array:
    program, count = compiled.program, positions.shape[1]
    noise = rng.standard_normal(positions.shape) * np.exp(rng.uniform(-1.5, 2, count))
    changed = positions + noise * (rng.random(positions.shape) < rate)
    for walk in compiled.walks:
        place, held = program.slices[walk.held.site.attrs[0]], walk.held
        old = positions[place].reshape(*held.start.shape, count)
        new = propose(held, old, np.arange(old.shape[1]), rng)
        is_kept = rng.random(old.shape[1:]) >= rate
        changed[place] = np.where(is_kept | (held.move == "real") & (np.abs(new) > 2), old, new).reshape(-1, count)
    return changed


def with_finite_density(compiled: Compiled, starts: Array, tuning: Tuning, rng: np.random.Generator) -> Array:
    """Climbs from each row towards fewer impossible cells, until there are none."""
    program, positions = compiled.program, starts.T.copy()
    if np.isfinite(Evaluator([program.log_density])(program.inputs(positions, tuning), len(starts))[0]).all():
        return starts
    wrong = [~is_finite_number(op) for op in (*(factor.terms for factor in compiled.factors), program.log_density)]
    counter = Evaluator([shapes.total(as_number(op)) for op in wrong])

    def faults(points: Array) -> Array:
        return np.sum(counter(program.inputs(points, tuning), points.shape[1]), axis=0)

    best, work = faults(positions), _CANDIDATES * len(starts) * work_of(wrong)
    for _ in range(int(np.clip(_SEARCH_WORK / work, 3, _MOST_ROUNDS)) if program.size else 0):
        for chain in np.flatnonzero(best):
            rates = float(program.size) ** -rng.random(_CANDIDATES)
            tried = _mutated(compiled, np.tile(positions[:, [chain]], _CANDIDATES), rates, rng)
            # Some candidates move everything one way, as when all shifts must fall below the data.
            tried[: program.free_size, :4] = rng.uniform(-1, 1, (program.free_size, 4)) + rng.normal(0, 3, 4)
            counts = faults(tried)
            winner = np.lexsort((np.abs(tried[: program.free_size]).sum(axis=0), counts))[0]
            if counts[winner] < best[chain] or (counts[winner] == best[chain] and np.abs(tried[:, winner]).max() < 8):
                positions[:, chain], best[chain] = tried[:, winner], counts[winner]
        if not best.any():
            break
    if best.all():
        raise _no_start(compiled, program.inputs(positions[:, [np.argmin(best)]], tuning))
    return positions[:, np.where(best == 0, np.arange(best.size), np.argmin(best))].T


def _no_start(compiled: Compiled, inputs: dict[str, Array]) -> InputError:
    hint = "see that the priors allow values under which this cell is possible, and that its arguments are valid"
    for factor in compiled.factors:
        (terms,) = Evaluator([factor.terms])(inputs, 1)
        if (wrong := np.flatnonzero(~np.isfinite(terms))).size:
            node = compiled.dataset.graph.nodes[factor.node]
            where = f"the observations that depend on {node.name}, whatever its value"
            if factor.part:
                where = compiled.dataset.describe_cell(node.name, factor.part.first_cells[wrong[0]])
            message = f"no starting point has a finite density: at the best one, it is zero or undefined for {where}"
            return InputError(message, node.position, node=node.name, hint=hint)
    return InputError("no starting point has a finite density: the data leave no room within the priors' bounds")
