"""`I(a, b)` and `dinterval`, as truncation or as censoring."""

from dataclasses import replace
from functools import partial

import numpy as np

from cogspec.bugs.frames import array_of, distinct_rows, find_rows, look_up
from cogspec.bugs.laws import SCALARS, Law
from cogspec.bugs.model import Definition, Model, element, reachable
from cogspec.bugs.tree import (
    Call,
    Expression,
    Number,
    Read,
    Reduce,
    call,
    counter_in,
    free_counters,
    names_read,
    rewritten,
    shifted,
    substituted,
)
from cogspec.errors import InputError, blame
from cogspec.ir.primitives import Array

_SCALAR_FAMILIES = {"Cauchy", *(entry.family for entry in SCALARS.values())} - {"Wiener"}


def settle_bounds(model: Model) -> None:
    for definition in list(model.definitions):
        if definition.law and any(definition.law.limits):
            with blame(definition.position):
                model.swap(definition, replace(definition, value=_with_limits(model, definition, definition.law)))
    for definition in list(model.definitions):
        if definition.law and definition.law.family == "dinterval":
            with blame(definition.position):
                _absorb_interval(model, definition, definition.law)


def _with_limits(model: Model, definition: Definition, law: Law) -> Law:
    """WinBUGS multiplies the density by an indicator and does not renormalise. That is what censoring does."""
    name, frame, limits, law = definition.name, definition.frame, law.limits, replace(law, limits=(None, None))
    if not all(frame.knows(limit, model.known) for limit in limits if limit):
        hint = "if you mean truncation, write T(a, b); to order values, sort() independent draws"
        raise InputError("I(a, b) with bounds that depend on parameters is no distribution", hint=hint)
    values = model.observations(definition)
    for limit, side in zip(limits, (-1, 1), strict=True):
        if limit and (outside := side * (values - frame.values(limit, model.known)) > 0).any():
            raise InputError(f"{element(name, definition.cells[outside][0])} is observed outside the bounds of I(a, b)")
    if not np.isnan(values).any():
        model.note(
            name, "I(a, b) is left out, as WinBUGS ignores it on observed values. `truncated` would renormalise."
        )
        return law
    if not model.is_observed(definition) and not _informs_parameters(model, law):
        model.note(
            name, "I(a, b) is read as truncation. The two agree here, because the node has no parameters to inform."
        )
        return replace(law, truncation=limits)
    why = "the missing values lie within the bounds"
    if not model.is_observed(definition):
        why = (
            "WinBUGS does not renormalise, so the bounds count as evidence about the arguments. If you mean a "
            "truncated prior, which gives another posterior, replace `observed` and `censored` with `truncated`"
        )
    model.note(name, f"I(a, b) is read as censoring: {why}.")
    return replace(law, censoring=limits, censored_when=call("missing", Read(name, definition.indices)))


def _informs_parameters(model: Model, law: Law) -> bool:
    own = model.by_name()

    def without_cut(part: Expression) -> Expression:
        return Number(0) if isinstance(part, Call) and part.function == "cut" else part

    def uncut(*trees: Expression) -> set[str]:
        return names_read(*(rewritten(tree, without_cut) for tree in trees))

    def parents(name: str) -> set[str]:
        return uncut(*(each.value for each in own.get(name, ()) if isinstance(each.value, Expression)))

    sources = [each for name in reachable(uncut(*law.expressions()), parents) for each in own.get(name, ()) if each.law]
    return any(np.isnan(model.observations(each)).any() for each in sources)


def _absorb_interval(model: Model, interval: Definition, law: Law) -> None:
    assert law.inner
    value, cut = law.arguments["value"], law.arguments["cut"]
    levels, passed = model.observations(interval), Reduce("sum", law.inner, call(">", value, cut))
    if np.isnan(levels).all():
        model.swap(interval, replace(interval, value=passed))
        return
    pieces = model.by_name().get(value.name, []) if isinstance(value, Read) else []
    if not (pieces and all(p.law and p.law.family in _SCALAR_FAMILIES and not p.law.censored_when for p in pieces)):
        raise InputError("dinterval can be translated only where it censors a stochastic node directly, and only once")
    assert isinstance(value, Read)
    if np.isnan(levels).any() and model.readers(interval.name):
        raise InputError(f"{interval.name} is partly missing and is used elsewhere")
    places = [counter_in(index) for index in value.indices]
    if not free_counters(cut, law.inner.last) <= {law.inner.counter, *(counter for counter, _ in places)}:
        raise InputError(f"the cut points of dinterval must be indexed by the counters that index {value.name}")
    if not all(interval.frame.knows(index, model.known) for index in value.indices):
        raise InputError(f"the indices of {value.name} must be fixed by the data")
    cells = interval.frame.cells(value.indices, model.known).astype(int)
    if (
        len(distinct_rows(cells)) < len(cells)
        or (find_rows(np.concatenate([p.cells for p in pieces]), cells) < 0).any()
    ):
        raise InputError(f"each dinterval must censor its own stochastic cell of {value.name}")
    top = interval.frame.values(law.inner.last, model.known)
    is_seen = ~np.isnan(look_up(model.known[value.name], cells))
    wrong = (levels < 0) | (levels > top) | (levels % 1 > 0)
    wrong |= is_seen & ~np.isnan(levels) & (interval.frame.values(passed, model.known) != levels)
    if wrong.any():
        place = element(interval.name, interval.cells[wrong][0])
        raise InputError(f"{place} must name an interval, and known cut points must put an observed {value.name} in it")
    level = model.add_data(interval.name, array_of(cells, np.where(is_seen, np.nan, levels)))
    for piece in pieces:
        moved = {c: shifted(index, -offset) for (c, offset), index in zip(places, piece.indices, strict=True) if c}
        model.swap(piece, *_censored(model, piece, law.changed(partial(substituted, values=moved)), level))
    model.swap(interval)
    model.note(value.name, f"{interval.name} ~ dinterval(...) is read as censoring, so {interval.name} is not a node.")


def _censored(model: Model, piece: Definition, interval: Law, level_name: str) -> list[Definition]:
    """A spec has no infinite bound, so cells that have different bounds missing come apart."""
    assert piece.law and interval.inner
    law, level = piece.law, Read(level_name, piece.indices)
    levels = piece.frame.values(level, model.known)
    is_censored = ~np.isnan(levels)
    lower, upper = (
        substituted(interval.arguments["cut"], {interval.inner.counter: shifted(level, up)}) for up in (0, 1)
    )
    if law.is_discrete:
        lower = shifted(call("floor", lower), 1)
    when: Expression = call("missing", Read(piece.name, piece.indices))
    if (is_censored != np.isnan(model.observations(piece))).any():
        when = Read(model.add_data(f"{piece.name}_censored", array_of(piece.cells, is_censored)), piece.indices)
    # 1 for a lower bound, 2 for an upper one, and 3 for both.
    sides: Array = (levels > 0) + 2 * (levels < piece.frame.values(interval.inner.last, model.known))
    kinds = np.unique(sides[is_censored]).tolist()
    sides[~is_censored] = kinds[0] if kinds else 0
    laws = {
        kind: replace(law, censoring=(lower if kind & 1 else None, upper if kind & 2 else None), censored_when=when)
        for kind in kinds
    }
    return [replace(piece.only(sides == kind), value=own) for kind, own in laws.items()] or [piece]
