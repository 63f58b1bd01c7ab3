"""The entry of `nodes` for each variable."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cogspec.bugs import text
from cogspec.bugs.columns import Column
from cogspec.bugs.expressions import translate
from cogspec.bugs.frames import look_up
from cogspec.bugs.indexing import along
from cogspec.bugs.laws import JOINT, Bounds, Law
from cogspec.bugs.plates import closure, innermost
from cogspec.bugs.scopes import Draft, Scope
from cogspec.bugs.text import Text
from cogspec.bugs.tree import (
    Call,
    Counter,
    Expression,
    Number,
    Read,
    counter_in,
    shifted,
    substituted,
    walk,
)
from cogspec.bugs.variables import Branch, Variable, chained
from cogspec.model.distributions import BUILT_IN
from cogspec.spec.yamlfile import plain_value


def choose_inner_plate(draft: Draft, variable: Variable) -> None:
    """This comes before any node is written, since a Categorical node may index those above it."""
    if variable.law and variable.law.inner:
        scope = Scope.of(draft, variable, variable.cells)
        loop = variable.law.changed(scope.grouped).inner
        assert loop
        draft.inner_plates[variable.name] = scope.plate_for(loop, closure(scope.plate_of.values()))


def node_entry(draft: Draft, variable: Variable) -> dict[str, Any]:
    axes = draft.plates.axes[variable.name]
    entry: dict[str, Any] = {"plates": [plate.name for plate in innermost(axes)]} if axes else {}
    if law := variable.law:
        entry["dist"] = (
            _by_label(draft, variable, _distribution) or _distribution(draft, variable, variable.branches).text
        )
        entry |= _observed(draft, variable, law) | _bounds(draft, variable, law)
    else:
        whole = _recursion(draft, variable) or _by_label(draft, variable, _computed)
        entry["deterministic"] = whole or _plain(_computed(draft, variable, variable.branches))
    comments = dict.fromkeys(each.comment for each in variable.definitions if each.comment)
    return entry | ({"description": "; ".join(comments)} if comments else {})


def _plain(expression: Text) -> Any:
    """A number is written without quotes."""
    value = plain_value(expression.text)
    return value if isinstance(value, int | float) and str(value) == expression.text else expression.text


def _scope(draft: Draft, variable: Variable, branches: Sequence[Branch]) -> Scope:
    return Scope.of(draft, variable, np.concatenate([branch.cells for branch in branches]))


def _translated(scope: Scope, tree: Expression) -> Text:
    return translate(scope, scope.grouped(tree))


def _computed(draft: Draft, variable: Variable, branches: Sequence[Branch]) -> Text:
    return _translated(_scope(draft, variable, branches), chained(branches))


def _by_label(draft: Draft, variable: Variable, write: Callable[[Draft, Variable, Sequence[Branch]], Text]) -> Any:
    """A mapping, if each branch is one level of a plate. It needs none if they all say the same."""
    axes = draft.plates.axes[variable.name]
    for axis, plate in enumerate(axes):
        labels = {int(each.cells[0, axis]): each for each in variable.branches if not np.ptp(each.cells[:, axis])}
        if len(labels) == len(variable.branches) > 1 and plate in innermost(axes):
            written = {label: _plain(write(draft, variable, [labels[label]])) for label in sorted(labels)}
            if len(set(written.values())) == 1:
                return written[min(labels)]
            # Labels alone would not say which plate is meant, if another has them too.
            if sum(np.isin(list(labels), other.labels).all() for other in closure(axes)) == 1:
                return written
    return None


def _recursion(draft: Draft, variable: Variable) -> str | None:
    """A first value and a rule that reads only the past become one `previous`."""
    for axis, counter in enumerate(variable.counters):
        plate = draft.plates.axes[variable.name][axis]
        first = [each for each in variable.branches if np.all(each.cells[:, axis] == plate.labels[0])]
        later = [each for each in variable.branches if np.all(each.cells[:, axis] > plate.labels[0])]
        if not (first and later) or len(first) + len(later) < len(variable.branches):
            continue
        rule = chained(later)
        places = [counter_in(index) for part in walk(rule) if isinstance(part, Read) for index in part.indices]
        offsets = [offset for own, offset in places if own == counter]
        if offsets and max(offsets) < 0 and plate.is_series:
            step = substituted(rule, {counter: shifted(Counter(counter), 1)})
            operand = _translated(_scope(draft, variable, later).earlier(counter), step)
            return along("previous", operand, plate, f"initial={_computed(draft, variable, first).text}").text
    return None


def _distribution(draft: Draft, variable: Variable, branches: Sequence[Branch]) -> Text:
    first, *later = branches
    assert isinstance(first.value, Law)
    own = _draw(_scope(draft, variable, [first]), variable, first.value)
    if not later or not first.condition:
        return own
    condition = _translated(_scope(draft, variable, branches), first.condition)
    return text.conditional(condition, own, _distribution(draft, variable, later))


def _draw(scope: Scope, variable: Variable, law: Law) -> Text:
    law, inner = law.changed(scope.grouped), scope.draft.inner_plates.get(variable.name)
    inside = scope.entered(law.inner, inner) if law.inner and inner else scope
    unnamed = [slot.positional for slot in BUILT_IN[law.family].slots] if law.family in BUILT_IN else law.arguments
    written = {name: translate(inside if law.is_inside(name) else scope, x).text for name, x in law.arguments.items()}
    match law.family, law.arguments.get("p"):
        case "Categorical", Call(arguments=(Number() as weight, *_)) if weight.value > 0:
            del written["p"]
    if over := scope.draft.levels_of(variable.name):
        written["over"] = over.name
    elif law.family in JOINT.values() and isinstance(law.joint, Counter):
        written["over"] = scope.plate_of[law.joint.name].name
    return text.function(law.family, *(x if name in unnamed else f"{name}={x}" for name, x in written.items()))


def _observed(draft: Draft, variable: Variable, law: Law) -> dict[str, Any]:
    axes, name = draft.plates.axes[variable.name], draft.nodes[variable.name]
    if np.isnan(look_up(draft.known[variable.name], variable.cells)).all():
        return {"observed": "NA"} if law.censored_when else {}
    table = draft.tables.on(draft.plates.in_order(axes))
    values = look_up(draft.known[variable.name], table.rows[:, [table.plates.index(plate) for plate in axes]])
    table.columns.append(Column(name, header := draft.tables.names.header(name), values))
    return {"observed": True if header == name else header}


def _bounds(draft: Draft, variable: Variable, law: Law) -> dict[str, Any]:
    def written(scope: Scope, keys: tuple[str, str], bounds: Bounds) -> dict[str, Any]:
        return {key: _plain(_translated(scope, bound)) for key, bound in zip(keys, bounds, strict=True) if bound}

    scope, entry = Scope.of(draft, variable, variable.cells), dict[str, Any]()
    if any(law.truncation):
        entry["truncated"] = written(scope, ("lower", "upper"), law.truncation)
    if when := law.censored_when:
        test = (
            text.function("missing", draft.nodes[variable.name]) if isinstance(when, Call) else _translated(scope, when)
        )
        bounds = written(scope.only(scope.values(when) == 1), ("at_least", "at_most"), law.censoring)
        entry["censored"] = {"when": test.text} | bounds
    if isinstance(law.joint, Counter) and law.family not in JOINT.values():
        entry["ordered"] = scope.plate_of[law.joint.name].name
    return entry
