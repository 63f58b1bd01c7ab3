"""Reduces one posterior to the few figures that a recovery study keeps."""

import math
from collections.abc import Mapping

import numpy as np

from cogspec.analysis.recovery.study import FIGURES, LOG_LIKELIHOOD, QUANTILES, RANKS
from cogspec.analysis.recovery.truth import Placed, Shape, level_labels, place, places_in
from cogspec.inference.completer import Cells
from cogspec.inference.completion import posterior_completer
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, variables_of
from cogspec.ir.evaluate import Evaluator, evaluate
from cogspec.ir.primitives import Array
from cogspec.passes.compiler import Compiled
from cogspec.passes.program import Tuning

_RANKED = RANKS - 1
_MOST_STRIDE, _LEAST_STRIDE, _MOST_NUMBERS = 10, 4, 2_000_000
"""Means and intervals use this many draws for each that is ranked."""
_SIGNIFICANT_BITS = 40

type Truth = Mapping[str, tuple[Shape, Array]]


def estimates_of(
    compiled: Compiled, positions: Array, tuning: Tuning, truth: Truth, rng: np.random.Generator
) -> dict[str, Array]:
    """`positions` is (chains, draws, size). A converged run has an ESS of 400, so 99 draws are all but independent."""
    dataset, likelihood = compiled.dataset, _log_likelihood(compiled)
    read = variables_of(likelihood)
    placed = {
        name: found
        for name, (shape, values) in truth.items()
        if (shape.tracked.size or name in read) and (found := place(dataset, name, shape, values))
    }
    wanted = {name: np.arange(own.values.size) for name, own in placed.items()}
    affordable = _MOST_NUMBERS // (_RANKED * max(1, sum(map(len, wanted.values()))))
    stride = min(_MOST_STRIDE, max(_LEAST_STRIDE, affordable))
    draws = _completed(compiled, positions, tuning, wanted, stride * _RANKED, rng)

    estimates = {}
    for name, own in placed.items():
        if (is_present := own.positions >= 0).any():
            figures = estimates[name] = np.full((len(FIGURES), is_present.size), np.nan)
            cells = own.positions[is_present]
            figures[:, is_present] = _figures(own.values[cells], draws[name][cells], stride, rng)
            if levels := level_labels(dataset, name):
                figures[:, is_present] = _as_levels(figures[:, is_present], draws[name][cells], levels, truth[name][0])
    if read and all(name in placed and not np.isnan(placed[name].values).any() for name in read):
        estimates[LOG_LIKELIHOOD] = _ranked_likelihood(likelihood, placed, draws, stride, rng)
    return estimates


def _log_likelihood(compiled: Compiled) -> Op:
    return sum((shapes.total(op) for part, op in compiled.pruned.densities.items() if part.is_evidence), as_op(0.0))


def _completed(
    compiled: Compiled,
    positions: Array,
    tuning: Tuning,
    wanted: Mapping[str, Array],
    count: int,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Evenly spaced draws from all the chains, with what was summed out, pruned or computed."""
    program, total = compiled.program, positions.shape[0] * positions.shape[1]
    columns = positions.reshape(total, program.size)[np.arange(count) * total // count].T
    latent = {name: np.flatnonzero(compiled.pruned.latent[name]) for name in program.values}
    ops = [shapes.broadcast(shapes.take(program.values[name], cells), cells.shape) for name, cells in latent.items()]
    values = Evaluator(ops)(program.inputs(np.ascontiguousarray(columns), tuning), count)
    sampled = {name: Cells(latent[name], own) for name, own in zip(latent, values, strict=True)}
    found = posterior_completer(compiled).complete(sampled, count, wanted, rng)
    return {name: cells.values for name, cells in found.items()}


def _figures(truth: Array, draws: Array, stride: int, rng: np.random.Generator) -> Array:
    """A cell that is undefined at any draw has no figures. Quantiles are draws, so that a count's stay whole."""
    with np.errstate(all="ignore"):
        limits = np.sort(draws).T[[math.ceil(share * draws.shape[1]) - 1 for share in QUANTILES.values()]]
        figures = np.array(
            [truth, draws.mean(axis=1), draws.std(axis=1), *limits, rank(truth, draws[:, ::stride], rng)]
        )
    return np.where(np.isnan(truth) | np.isnan(draws).any(axis=1), np.nan, figures)


def rank(truth: Array, draws: Array, rng: np.random.Generator) -> Array:
    """How many of each row's draws lie below its true value. Ties are broken at random, which keeps ranks uniform."""
    truth, draws = _rounded(truth)[:, None], _rounded(draws)
    return (draws < truth).sum(axis=1) + rng.integers((draws == truth).sum(axis=1) + 1)


def _rounded(values: Array) -> Array:
    """Values that differ only by the route of their arithmetic must tie."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.round(np.ldexp(fractions, _SIGNIFICANT_BITS)), exponents - _SIGNIFICANT_BITS)


def _as_levels(figures: Array, draws: Array, levels: list[str], shape: Shape) -> Array:
    """A level has a most probable value, and no mean or interval."""
    known = shape.levels or []
    codes = np.arange(len(levels)) if levels == known else places_in(known, levels)
    modes = [np.bincount(row).argmax() for row in np.nan_to_num(draws).astype(int)]
    found = np.full_like(figures, np.nan)
    found[0], found[1], found[-1] = codes[np.nan_to_num(figures[0]).astype(int)], codes[modes], figures[-1]
    return np.where(np.isnan(figures[0]), np.nan, found)


def _ranked_likelihood(
    likelihood: Op, placed: Mapping[str, Placed], draws: Mapping[str, Array], stride: int, rng: np.random.Generator
) -> Array:
    """A fit that ignores its data ranks every parameter uniformly, but not this (Modrák et al., 2023)."""
    inputs = {
        name: np.column_stack([placed[name].values, draws[name][:, ::stride]]) for name in variables_of(likelihood)
    }
    heights = evaluate(likelihood, inputs, RANKS)
    heights = np.where(np.isnan(heights), -np.inf, heights)
    figures = np.full((len(FIGURES), 1), np.nan)
    figures[-1] = rank(heights[:1], heights[None, 1:], rng)
    return figures
