"""The surface on which some equations hold, as a function of all coordinates but one for each equation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cogspec.analysis.evidence.estimate import Unknown, log_mean_exp
from cogspec.ir.primitives import Array

_TRIED, _MOST_CANDIDATES = 200, 12
_MOST_SWEEPS = 40
_CLOSER = 0.1


class NoPivot(Unknown):
    """An equation cannot be solved uniquely for any of the coordinates that were offered."""


@dataclass(frozen=True, eq=False)
class Equation:
    gap: Callable[[Array], Array]
    """Left less right, at points of shape (coordinates, count)."""
    candidates: Array
    """The coordinates that it may be solved for."""
    offset: float
    """The gap to solve for. At a bound of the prior it is not 0 but just inside, where the limit is taken."""
    tolerance: float
    has_kinks: bool


@dataclass(frozen=True, eq=False)
class _Pivot:
    equation: Equation
    row: int
    direction: float
    start: float
    spread: float

    def residual(self, points: Array, values: Array) -> Array:
        """It rises with the pivot. The points are changed in place."""
        points[self.row] = values
        return self.direction * (self.equation.gap(points) - self.equation.offset)

    def solve(self, points: Array, start: Array) -> Array:
        """The root for each point, or NaN: a widening bracket, then the Illinois method."""
        tolerance, points = self.equation.tolerance, points.copy()
        near, low = start.copy(), self.residual(points, start)
        roots = np.where(np.abs(low) <= tolerance, start, np.nan)
        far, high = near.copy(), low.copy()
        pending = np.flatnonzero(np.abs(low) > tolerance)
        for doubling in range(40):
            if not pending.size:
                break
            far[pending] = start[pending] - np.sign(low[pending]) * self.spread * 2 ** (doubling * (1 + doubling / 40))
            high[pending] = self.residual(points[:, pending], far[pending])
            pending = pending[np.sign(high[pending]) * np.sign(low[pending]) >= 0]
            moved = pending[high[pending] != 0]
            near[moved], low[moved] = far[moved], high[moved]
        active = np.setdiff1d(np.flatnonzero(np.abs(low) > tolerance), pending, assume_unique=True)
        near, low, far, high, points = near[active], low[active], far[active], high[active], points[:, active]
        for step in range(200):
            if not active.size:
                break
            guess = far - high * (far - near) / (high - low)
            guess = np.where(np.isfinite(guess) & (step % 4 < 3), guess, (near + far) / 2)
            value = self.residual(points, guess)
            is_root = np.abs(value) <= tolerance
            is_narrow = np.abs(far - near) <= 1e-15 * np.abs(far)
            is_root |= is_narrow & (np.abs(value) <= 1e4 * tolerance)
            roots[active[is_root]] = guess[is_root]
            # An undefined value counts as beyond the root.
            crossed = np.sign(value) == np.sign(low)
            near, low = np.where(crossed, far, near), np.where(crossed, high, low / 2)
            far, high = guess, value
            is_lost = np.isnan(low)
            near[is_lost], low[is_lost], far[is_lost], high[is_lost] = (x[is_lost] for x in (far, high, near, low))
            if not (keep := ~(is_root | is_narrow)).all():
                active, points = active[keep], points[:, keep]
                near, low, far, high = (x[keep] for x in (near, low, far, high))
        return roots

    def slope(self, gap: Callable[[Array], Array], points: Array) -> Array:
        own = points[self.row].copy()
        step = 1e-4 * min(self.spread, 1.0) + 1e-9 * np.abs(own)
        points[self.row] = own + step
        above = gap(points)
        points[self.row] = own - step
        below = gap(points)
        points[self.row] = own
        return (above - below) / (2 * step)


@dataclass(frozen=True, eq=False)
class Slice:
    pivots: list[_Pivot]
    others: Array
    """The coordinates that stay free."""

    @staticmethod
    def through(equations: Sequence[Equation], points: Array) -> "Slice":
        """Chooses the pivots by trying them at these draws."""
        points = points[:, np.isfinite(points).all(axis=0)]
        points = points[:, :: 1 + points.shape[1] // _TRIED].copy()
        pivots: list[_Pivot] = []
        with np.errstate(all="ignore"):
            for equation in sorted(equations, key=lambda each: each.candidates.size):
                pivots.append(_best_pivot(equation, points, pivots))
            found = Slice(pivots, np.setdiff1d(np.arange(len(points)), [pivot.row for pivot in pivots]))
            if len(pivots) > 1:
                slopes = found._slopes(points)
                volume = np.linalg.det(slopes) / np.abs(slopes).max(axis=2).prod(axis=1)
                volume = volume[np.isfinite(volume)]
                if not ((volume > 1e-6).all() or (volume < -1e-6).all()):
                    raise Unknown("its equations repeat each other, or have several solutions")
        return found

    @property
    def is_at_bound(self) -> bool:
        return any(pivot.equation.offset for pivot in self.pivots)

    def _slopes(self, points: Array) -> Array:
        slopes = [[pivot.slope(other.equation.gap, points) for pivot in self.pivots] for other in self.pivots]
        return np.moveaxis(np.array(slopes), -1, 0)

    def lift(self, others: Array) -> tuple[Array, Array]:
        """Whole points, and the log of the factor that makes their density one of the gaps; -inf with no solution."""
        points = np.empty((len(others) + len(self.pivots), others.shape[1]))
        points[self.others] = others
        for pivot in self.pivots:
            points[pivot.row] = pivot.start
        with np.errstate(all="ignore"):
            for _ in range(_MOST_SWEEPS):
                is_solved, has_moved = np.ones(others.shape[1], dtype=bool), np.zeros(others.shape[1], dtype=bool)
                for index, pivot in enumerate(self.pivots):
                    roots = pivot.solve(points, points[pivot.row])
                    is_solved &= np.isfinite(roots)
                    has_moved |= np.isfinite(roots) & (roots != points[pivot.row]) & (index > 0)
                    np.copyto(points[pivot.row], roots, where=np.isfinite(roots))
                if not has_moved.any():
                    break
            else:
                raise NoPivot("its equations cannot be solved one at a time; state each for a node of its own")
            slopes = self._slopes(points)
            factor = -np.log(np.abs(slopes[:, 0, 0] if len(self.pivots) == 1 else np.linalg.det(slopes)))
        return points, np.where(is_solved & np.isfinite(factor), factor, -np.inf)

    def drift(self, density: Callable[[Array], Array], others: Array, log_weights: Array | float = 0.0) -> float:
        """How much the log ordinate changes ten times closer to a bound. The weighted points are draws of the slice."""
        if not self.is_at_bound:
            return 0.0
        pivots = [replace(p, equation=replace(p.equation, offset=p.equation.offset * _CLOSER)) for p in self.pivots]
        here, closer = (
            density(points) + factor for points, factor in (self.lift(others), Slice(pivots, self.others).lift(others))
        )
        kept = np.isfinite(here + log_weights)
        weights = np.broadcast_to(log_weights, kept.shape)[kept]
        return max(log_mean_exp(weights + closer[kept] - here[kept]) - log_mean_exp(weights), -100.0)


def _best_pivot(equation: Equation, points: Array, taken: list[_Pivot]) -> _Pivot:
    """Of the coordinates in which the gap is monotone, the one that most often has a root and then moves it most."""
    ranked = []
    for row in np.setdiff1d(equation.candidates, [pivot.row for pivot in taken])[-_MOST_CANDIDATES:]:
        low, middle, high = np.quantile(points[row], [0.16, 0.5, 0.84])
        pivot = _Pivot(equation, int(row), 1.0, middle, (high - low) / 2 or 1.0)
        slopes = pivot.slope(equation.gap, points)
        reach = middle + pivot.spread * np.sinh(np.linspace(-3.5, 3.5, 21))
        grid = np.sort(np.concatenate([reach, np.quantile(points[row], np.linspace(0, 1, 21))]))
        path = pivot.residual(np.tile(points, grid.size), np.repeat(grid, points.shape[1])).reshape(grid.size, -1)
        rises = np.diff(path, axis=0)
        up, down = ((side > 1e3 * equation.tolerance).any() for side in (rises, -rises))
        if up == down or (equation.has_kinks and not slopes.all()):
            continue
        pivot = replace(pivot, direction=1.0 if up else -1.0)
        roots = pivot.solve(points, np.full(points.shape[1], middle))
        solved = np.isfinite(roots)
        pivot = replace(pivot, start=float(np.median(roots[solved])) if solved.any() else middle)
        is_apart = not any(row in earlier.equation.candidates for earlier in taken)
        ranked.append(((round(solved.mean(), 1), is_apart, np.nanmedian(np.abs(slopes)) * pivot.spread), pivot))
    if not ranked:
        raise NoPivot(
            "its equation has no parameter in which it only rises or only falls, so it cannot be solved uniquely"
            + (", or it repeats another equation" if taken else "")
        )
    return max(ranked, key=lambda each: each[0])[1]
