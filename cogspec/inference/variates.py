"""Random numbers from a family, confined to a range. Parameters and bounds are flat NumPy arrays."""

from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, variable
from cogspec.ir.evaluate import Evaluator, evaluate
from cogspec.ir.primitives import Array
from cogspec.ir.ranges import ANYTHING
from cogspec.model.distributions.continuous import NORMAL
from cogspec.model.distributions.family import Family, Interval
from cogspec.model.distributions.integration import grid_over

_MOST_TRIES = 2000
_MOST_NORMAL_TRIES = 60
_MOST_AT_ONCE = 1_000_000
_GRID_POINTS = 500
_NEGLIGIBLE = 36.0
_FARTHEST = 1e15
_SEARCHES, _SEARCH_POINTS = 3, 200
_MOST_BINS = 2000
_TABLES_AT_ONCE = 500


def draw_within(family: Family, p: Mapping[str, Array], lower: Array, upper: Array, rng: np.random.Generator) -> Array:
    """The bounds include the support's own, and are infinite where there is none."""
    drawn, pending = np.full(lower.size, np.nan), np.arange(lower.size)
    tries = 1
    while family.draw and pending.size and tries <= (1 if family is NORMAL else _MOST_TRIES):
        again = np.tile(pending, max(1, min(tries, _MOST_AT_ONCE // pending.size)))
        tried = np.asarray(family.draw(rng, again.size, SimpleNamespace(**_at(p, again))), dtype=float)
        fits = (tried >= lower[again]) & (tried <= upper[again])
        drawn[again[fits]] = tried[fits]
        pending, tries = pending[np.isnan(drawn[pending])], 3 * tries
    for _ in range(_MOST_NORMAL_TRIES if family is NORMAL else 0):
        if not pending.size:
            break
        with np.errstate(all="ignore"):
            drawn[pending] = _normal_near_bounds(rng, _at(p, pending), lower[pending], upper[pending])
        pending = pending[np.isnan(drawn[pending])]
    if pending.size:
        drawn[pending] = _quantile(family, rng.random(pending.size), _at(p, pending), lower[pending], upper[pending])
    return drawn


def _at(p: Mapping[str, Array], index: Array) -> dict[str, Array]:
    return {name: values[index] for name, values in p.items()}


def _normal_near_bounds(rng: np.random.Generator, p: Mapping[str, Array], lower: Array, upper: Array) -> Array:
    """One try of Robert's (1995) sampler, NaN where it rejects. It accepts about half or more, even far in a tail."""
    is_above = lower - p["location"] >= p["location"] - upper
    edge, side = np.where(is_above, lower, upper), np.where(is_above, 1, -1)
    start, width = side * (edge - p["location"]) / p["scale"], (upper - lower) / p["scale"]
    share, lead = rng.random(start.size), 2 / (start + np.hypot(start, 2))
    decaying = -np.log1p(share * np.expm1(-(start + lead) * width)) / (start + lead)
    routes = [start >= 0, width < 2.5]
    offset = np.select(routes, [decaying, share * width], rng.standard_normal(start.size) - start)
    misfit = np.select(routes, [offset - lead, start + offset], 0)
    is_kept = (rng.random(start.size) < np.exp(-0.5 * misfit**2)) & (offset >= 0) & (offset <= width)
    return np.where(is_kept, np.clip(edge + side * p["scale"] * offset, lower, upper), np.nan)


def _quantile(family: Family, share: Array, p: Mapping[str, Array], lower: Array, upper: Array) -> Array:
    """By tabulating the density, once for each distinct set of parameters."""
    values = np.full(share.size, np.nan)
    sides = np.isfinite(lower) + 2 * np.isfinite(upper)
    for kind in np.unique(sides):
        chosen = sides == kind
        table, which = np.unique(np.stack([*p.values(), lower, upper])[:, chosen], axis=1, return_inverse=True)
        inputs = dict(zip((*p, "<", ">"), table, strict=True))
        stand_ins = {name: variable(name, (), ANYTHING) for name in inputs}
        bounds = stand_ins["<"] if kind & 1 else None, stand_ins[">"] if kind & 2 else None
        parameters = SimpleNamespace(**{name: stand_ins[name] for name in p})
        invert = _invert_sums if family.discrete else _invert_integral
        values[chosen] = invert(family, parameters, bounds, inputs, which.ravel(), share[chosen])
    return values


def _locate(log_terms: Op, inputs: Mapping[str, Array], which: Array, share: Array) -> Array:
    """Where each share falls in its table's running sum, in units of terms."""
    places = np.full(share.size, np.nan)
    order = np.argsort(which)
    ordered, count = which[order], log_terms.shape[0]
    for window, (terms,) in Evaluator([log_terms]).chunks(inputs, len(inputs["<"])):
        terms = np.broadcast_to(np.nan_to_num(terms, nan=-np.inf, neginf=-np.inf), (count, window.stop - window.start))
        own = order[slice(*np.searchsorted(ordered, [window.start, window.stop]))]
        column, peak = which[own] - window.start, terms.max(axis=0)
        running = np.cumsum(np.exp(terms - peak), axis=0)
        running = np.vstack([np.zeros(peak.size), np.nan_to_num(running / running[-1], nan=1.0)])
        # Each table is lifted above the one before, so that one interpolation serves them all.
        lifted = (running + 2 * np.arange(peak.size)).T.ravel()
        found = np.interp(share[own] + 2 * column, lifted, np.tile(np.arange(count + 1.0), peak.size))
        places[own] = np.where(np.isfinite(peak[column]), found, np.nan)
    return places


def _invert_integral(
    family: Family, p: SimpleNamespace, bounds: Interval, inputs: Mapping[str, Array], which: Array, share: Array
) -> Array:
    grid = grid_over(family, p, bounds, _GRID_POINTS)
    start, step = Evaluator([grid.start, grid.step])(inputs, len(inputs["<"]))
    coordinate = start[which] + step[which] * (_locate(grid.log_terms, inputs, which, share) - 0.5)
    value, _ = grid.value_at(variable("coordinate ", (), ANYTHING))
    return evaluate(value, {**_at(inputs, which), "coordinate ": coordinate}, share.size)


def _invert_sums(
    family: Family, p: SimpleNamespace, bounds: Interval, inputs: Mapping[str, Array], which: Array, share: Array
) -> Array:
    values = np.empty(share.size)
    for start in range(0, len(inputs["<"]), _TABLES_AT_ONCE):
        some = {name: own[start : start + _TABLES_AT_ONCE] for name, own in inputs.items()}
        chosen = (which >= start) & (which < start + _TABLES_AT_ONCE)
        edges, column = _bins(family, p, some), which[chosen] - start
        widths = np.diff(edges, axis=0)
        logs = _log_masses(family, p, some, edges[:-1] + (widths - 1) // 2) + np.log(widths)
        places = _locate(variable("logs ", widths.shape[:1], ANYTHING), some | {"logs ": logs}, column, share[chosen])
        rows = np.minimum(np.nan_to_num(places).astype(int), len(widths) - 1)
        values[chosen] = edges[rows, column] + np.floor((places - rows) * widths[rows, column])
    return values


def _log_masses(family: Family, p: SimpleNamespace, inputs: Mapping[str, Array], values: Array) -> Array:
    density = family.log_density(variable("count ", values.shape[:1], ANYTHING), p)
    logs = evaluate(shapes.broadcast(density, values.shape[:1]), {**inputs, "count ": values}, values.shape[1])
    return np.where((values >= inputs["<"]) & (values <= inputs[">"]) & (logs < np.inf), logs, -np.inf)


def _bins(family: Family, p: SimpleNamespace, inputs: Mapping[str, Array]) -> Array:
    """Edges round the whole numbers that hold the mass. Each has a bin of its own, unless there are thousands."""
    lower, upper = np.ceil(inputs["<"]), np.floor(inputs[">"])
    first, last = np.maximum(lower, -_FARTHEST), np.minimum(upper, _FARTHEST)
    peak, tables = np.clip(0, first, last), np.arange(lower.size)
    for search in range(_SEARCHES):
        if (last - first).max() < _SEARCH_POINTS:
            break
        # Far out the steps are a fifth of the distance, which still finds a second mode beyond a spike at zero.
        tried = _spaced(first, last, peak, _SEARCH_POINTS if search else 2, _SEARCH_POINTS)
        logs = _log_masses(family, p, inputs, tried)
        matters = logs >= logs.max(axis=0) - _NEGLIGIBLE
        first = tried[np.maximum(matters.argmax(axis=0) - 1, 0), tables]
        last = tried[::-1][np.maximum(matters[::-1].argmax(axis=0) - 1, 0), tables]
        peak = tried[logs.argmax(axis=0), tables]
    if (width := int(max(0, (last - first).max()))) < _MOST_BINS:
        return first + np.arange(width + 2.0)[:, None]
    return _spaced(first, last + 1, peak, _MOST_BINS, _MOST_BINS)


def _spaced(first: Array, last: Array, peak: Array, evenly: int, outwards: int) -> Array:
    """Ascending whole numbers, some evenly spaced and some ever further apart on each side of the peak."""
    reach = np.maximum(1, np.maximum(last - peak, peak - first))
    steps = np.floor(reach ** np.linspace(0, 1, outwards)[:, None])
    points = np.vstack([np.round(np.linspace(first, last, evenly)), peak, peak - steps, peak + steps])
    return np.sort(np.clip(points, first, last), axis=0)
