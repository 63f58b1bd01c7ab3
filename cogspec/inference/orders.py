"""The probabilities of a permutation's ranks, by weighing every plausible order and not by counting draws.

A sharp posterior leaves most ranks in doubt by less than one draw in a run, so that counting gives them an sd of 0.
"""

from itertools import permutations

import numpy as np

from cogspec.inference.converge import Run
from cogspec.inference.metropolis import reordered
from cogspec.ir.core import work_of
from cogspec.ir.evaluate import Evaluator
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled

_NEGLIGIBLE = 22.0
"""An order this far below the best in log density is not followed further."""
_MOST_WORK = 3e9
_MOST_ORDERS = 100_000
_DRAWS = 48
_MOST_ERROR = 0.005


def rank_probabilities(compiled: Compiled, run: Run) -> dict[str, dict[str, float]]:
    """By element name. Empty unless one permutation is all that Metropolis samples, and few orders are plausible."""
    held = compiled.walks[0].held if len(compiled.walks) == 1 else None
    if held is None or held.move != "reorder" or held.start.shape[1] > 1 or held.site.size < 2:
        return {}
    program, size = compiled.program, held.site.size
    free, visited = np.split(run.trace.columns, [program.free_size])
    evaluator = Evaluator([program.log_density])
    most = min(_MOST_ORDERS, _MOST_WORK / work_of([program.log_density]))

    def weigh(point: Array, orders: Array) -> Array:
        positions = np.vstack([np.repeat(point[:, None], len(orders), axis=1), orders.T])
        return np.fmax(evaluator(program.inputs(positions, run.setup.tuning), len(orders))[0], -np.inf)

    old, new = np.array(list(permutations(range(1, size + 1), 2))).T[:, :, None]
    heights: dict[tuple[float, ...], float] = {}
    fresh = seen = set(map(tuple, visited.T.tolist()))
    while fresh:
        orders = np.array(sorted(fresh))
        heights.update(zip(sorted(fresh), weigh(np.median(free, axis=1), orders), strict=True))
        floor = max(heights.values()) - _NEGLIGIBLE
        edge = np.array([order for order in sorted(fresh) if heights[order] > floor]).reshape(-1, 1, size)
        if len(heights) + len(edge) * old.size > most:
            return {}
        moved = np.stack([reordered(edge, old, new, swap) for swap in (np.True_, np.False_)])
        fresh = set(map(tuple, moved.reshape(-1, size).tolist())) - heights.keys()

    orders = np.array([order for order, height in heights.items() if height > floor or order in seen])
    points = free[:, np.linspace(0, free.shape[1] - 1, _DRAWS).astype(int)].T
    weights = np.array([weigh(point, orders) for point in points])
    weights = np.exp(weights - weights.max(axis=1, keepdims=True))
    shares = np.tensordot(weights / weights.sum(axis=1, keepdims=True), orders[..., None] == np.arange(1, size + 1), 1)
    if not shares.std(axis=0).max() / _DRAWS**0.5 < _MOST_ERROR:
        return {}
    name = held.site.attrs[0].partition(".")[0]
    return {
        compiled.dataset.element(name, cell): {str(rank): p for rank, p in enumerate(own.tolist(), start=1) if p}
        for cell, own in zip(compiled.pruned.parts(name)[0].cells[:, 0], shares.mean(axis=0), strict=True)
    }
