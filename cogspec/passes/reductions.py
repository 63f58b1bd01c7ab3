"""Lowers the functions that work along a plate. Ragged groups are padded to one length and masked."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from cogspec.ir import shapes
from cogspec.ir.core import Op, const
from cogspec.ir.functions import equal, logsumexp_first, where
from cogspec.ir.primitives import Array
from cogspec.model.terms import Along
from cogspec.passes.frame import Frame

if TYPE_CHECKING:
    from cogspec.passes.lowering import Lowerer


def _product(x: Op) -> Op:
    """By halves, which is exact for whole numbers and has the right gradient at zero."""
    while (count := x.shape[0]) > 1:
        half = count // 2
        pairs = shapes.broadcast(shapes.rows(x, 0, half) * shapes.rows(x, half, 2 * half), (half, *x.shape[1:]))
        x = shapes.concat([pairs, shapes.rows(x, count - 1, count)]) if count % 2 else pairs
    return shapes.row(x, 0)


def _rank(x: Op) -> Op:
    count, *rest = x.shape
    if x.is_const and count > 300:
        from scipy.stats import rankdata  # sorting, where comparing every pair would exhaust memory

        return const(rankdata(x.value, axis=0))
    others = shapes.reshape(x, (count, 1, *rest))
    return shapes.sum_first(shapes.along((others < x) + 0.5 * equal(others, x), count, len(x.shape))) + 0.5


_FUNCTIONS: dict[str, tuple[Callable[[Op], Op], float]] = {
    "sum": (shapes.sum_first, 0.0),
    "prod": (_product, 1.0),
    "max": (shapes.max_first, -math.inf),
    "logsumexp": (logsumexp_first, -math.inf),
    "cumsum": (shapes.cumsum_first, 0.0),
    "rank": (_rank, math.inf),
}
"""Each function along a first axis, and the padding that leaves its result alone."""


def _apply(lowerer: "Lowerer", term: Along, frame: Frame) -> tuple[Op, Array]:
    function, padding = _FUNCTIONS[term.function]
    wide, real = frame.across(term.over, term.by)
    values = where(const(real), lowerer.lower(term.operand, wide), padding)
    return function(shapes.along(values, len(real), frame.rank)), real


def lower_along(lowerer: "Lowerer", term: Along, frame: Frame) -> Op:
    if term.function not in ("cumsum", "rank"):
        return lowerer.once_each(term, frame, lambda narrow: _apply(lowerer, term, narrow)[0])
    if term.function == "cumsum":
        lowerer.require_order(term.over, term.position)
    swept = lowerer.layout.plates.closure([term.over]) - set(term.by)
    groups, places = frame.distinct(lowerer.axes(term) - swept)
    table, real = _apply(lowerer, term, groups)
    count = int(np.max(places)) + 1
    ranks = lowerer.layout.grouping(term.over, term.by).ranks[frame.coordinates[term.over]]
    return shapes.take(shapes.flat(table, (len(real), count)), ranks * count + places)
