"""Weighs draws from the prior by how they meet a claim."""

from collections.abc import Mapping

import numpy as np

from cogspec.analysis.evidence.claims import Claim, Place
from cogspec.analysis.evidence.estimate import AIM, Unknown
from cogspec.analysis.evidence.slices import Equation, Slice
from cogspec.analysis.evidence.space import elements_read, function_of, narrowed, scalar_of
from cogspec.inference.completer import Cells
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, const, variable
from cogspec.ir.primitives import Array
from cogspec.model.distributions.integration import constrain
from cogspec.passes import densities, supports
from cogspec.passes.lowering import Lowerer
from cogspec.passes.parts import parts_of


class Weigher:
    """Solves the equalities for cells that no other tested cell depends on, and takes their densities there.

    A point has the cells that matter, and then an unconstrained coordinate for each cell that may be solved for.
    """

    def __init__(self, claim: Claim, placeholders: Mapping[str, Op], draws: Mapping[str, Cells]) -> None:
        place, graph = claim.place, claim.place.dataset.graph
        self._sources = [placeholders[name] for name in draws]
        self._names = list(draws)
        owners = np.repeat(np.arange(len(draws)), [source.size for source in self._sources])
        cells = np.concatenate([np.arange(source.size) for source in self._sources])
        gaps = [place.lower(each.gap, placeholders) for each in claim.equalities]
        event = place.lower(claim.event, placeholders) if claim.event else as_op(1.0)
        above = set().union(*map(graph.ancestors, claim.sources))
        nodes = [graph.nodes[name] for name in draws]
        is_free = np.array([not (n.is_discrete or n.joint_plates or n.name in above) for n in nodes])[owners]
        free = [np.flatnonzero(elements_read(gap, self._sources) & is_free)[-12:] for gap in gaps]
        self._free = np.unique(np.concatenate([np.zeros(0, int), *free]))
        heights = [_own_density(place, placeholders, self._names[owners[i]], int(cells[i])) for i in self._free]
        self._read = np.flatnonzero(np.any([elements_read(op, self._sources) for op in (*gaps, event, *heights)], 0))

        point = variable("point", (max(1, self._read.size),))
        self._rows = np.searchsorted(self._read, self._free)
        self._bounds = [self._sources[owners[i]].range for i in self._free]
        mapped = [
            constrain(shapes.rows(point, row, row + 1), supports.as_interval(bounds))
            for row, bounds in zip(self._rows.tolist(), self._bounds, strict=True)
        ]
        index = np.zeros(owners.size, dtype=int)
        index[self._read], index[self._free] = np.arange(self._read.size), point.size + np.arange(self._free.size)
        table = shapes.concat([point, *(value for value, _ in mapped)])
        inputs = {
            source: shapes.broadcast(shapes.take(table, index[owners == i]), source.shape)
            for i, source in enumerate(self._sources)
        }
        self._slice: Slice | None = None
        height, self._solved = const(0.0), np.zeros(0, dtype=int)
        if gaps:
            computed = [scalar_of(shapes.substitute(gap, inputs), "point") for gap in gaps]
            equations = [
                Equation(f, np.searchsorted(self._read, own), e.offset, e.tolerance, e.has_kinks)
                for f, own, e in zip(computed, free, claim.equalities, strict=True)
            ]
            self._slice = Slice.through(equations, self._points(draws))
            self._solved = np.searchsorted(self._rows, [pivot.row for pivot in self._slice.pivots])
            for i in self._solved:
                height += shapes.substitute(heights[i], inputs) + mapped[i][1]
        self._compute = function_of([height, shapes.substitute(event, inputs)], "point")
        self._values = function_of([mapped[i][0] for i in self._solved], "point")
        self._places = [(self._names[owners[i]], cells[i]) for i in self._free[self._solved]]

    def _points(self, draws: Mapping[str, Cells]) -> Array:
        points = np.vstack([draws[name].values for name in self._names])[self._read]
        with np.errstate(all="ignore"):
            for row, bounds in zip(self._rows, self._bounds, strict=True):
                lower, upper = supports.as_interval(bounds)
                x = points[row].copy()
                if lower is not None or upper is not None:
                    points[row] = 0 if lower is None else np.log(np.maximum(x - bounds[0], 1e-300))
                    points[row] -= 0 if upper is None else np.log(np.maximum(bounds[1] - x, 1e-300))
        return points

    def _density(self, points: Array) -> Array:
        heights, holds = self._compute(points)
        return np.where((holds != 0) & np.isfinite(heights + holds), heights, -np.inf)

    def weigh(self, draws: dict[str, Cells], is_partly_invalid: bool) -> tuple[Array, dict[str, Cells]]:
        """Each draw's log weight, and the draws with the equalities solved if validity depends on them."""
        points = self._points(draws)
        if not self._slice:
            if not is_partly_invalid and np.isnan(points).any(axis=0).mean() > AIM:
                raise Unknown("the prior is so vague that its draws overflow, so its probability cannot be counted")
            return self._density(points), draws
        points, factor = self._slice.lift(points[self._slice.others])
        if is_partly_invalid:
            draws = {name: Cells(cells.positions, cells.values.copy()) for name, cells in draws.items()}
            for (name, cell), values in zip(self._places, self._values(points), strict=True):
                draws[name].values[cell] = values
        return self._density(points) + factor, draws

    def drift(self, draws: Mapping[str, Cells], logs: Array) -> float:
        if not self._slice or not np.isfinite(logs).any():
            return 0.0
        return self._slice.drift(self._density, self._points(draws)[self._slice.others], logs)


def _own_density(place: Place, placeholders: Mapping[str, Op], name: str, cell: int) -> Op:
    lowerer = Lowerer(place.dataset, placeholders, {})
    (part,) = parts_of(lowerer, lowerer.graph.nodes[name], "latent", np.arange(placeholders[name].size) == cell)
    return narrowed(densities.log_density(lowerer, part))
