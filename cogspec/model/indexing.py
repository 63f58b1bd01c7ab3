"""Resolves `x[index, ...]`: which axis of `x` each index takes."""

from typing import TYPE_CHECKING

from cogspec.errors import InputError, blame, listing
from cogspec.model import terms
from cogspec.model.terms import Term
from cogspec.spec import syntax
from cogspec.spec.labels import label_in

if TYPE_CHECKING:
    from cogspec.model.expressions import Scope


def pick(scope: "Scope", tree: syntax.Subscript) -> Term:
    if not tree.arguments:
        raise InputError("the brackets are empty", hint="leave them out: expressions line up by plate")
    target = scope.term(tree.target)
    free = list(scope.plates.innermost(target.plates))
    chosen: dict[str, Term] = {}
    for argument in sorted(tree.arguments, key=lambda argument: argument.name is None):
        with blame(argument.value.position):
            index = None if argument.name or _labels_in(argument.value) else scope.term(argument.value)
            axis = _axis(scope, argument, index, free, target)
            free.remove(axis)
            chosen[axis] = index or scope.level(argument.value, axis)
    plates = scope.plates.closure(free) | terms.varying(*chosen.values())
    return terms.Pick(plates, target.level_of, target, tuple(chosen), tuple(chosen.values()), tree.position)


def _labels_in(tree: syntax.Syntax) -> list[str] | None:
    if isinstance(tree, syntax.Conditional):
        then, otherwise = _labels_in(tree.then), _labels_in(tree.otherwise)
        return then + otherwise if then and otherwise else None
    label = label_in(tree)
    return None if label is None else [label]


def _index_hint(scope: "Scope", tree: syntax.Syntax, free: list[str]) -> str:
    declared = [scope.plates[axis] for axis in free if scope.plates[axis].is_declared]
    if isinstance(tree, syntax.Name) and any(plate.declares(tree.name) for plate in declared):
        return f'{tree.name} is the node; for the label, write "{tree.name}" in quotes'
    return (
        "index by a plate, a label, an input with levels:, or a Categorical node; "
        "for 0 or 1 write a if z else b, and to look back use previous(x, over=plate, initial=...)"
    )


def _axis(scope: "Scope", argument: syntax.Argument, index: Term | None, free: list[str], target: Term) -> str:
    axes = f"its axes are {listing(free)}" if free else "it has no axis left to index"
    if argument.name is not None:
        if argument.name not in free:
            raise InputError(f"{argument.name} is not an axis of the indexed value; {axes}")
        return argument.name
    if index is None:
        labels = _labels_in(argument.value) or []
        fits = [axis for axis in free if all(scope.plates.may_have(axis, label, scope.data_labels) for label in labels)]
        if len(free) == 1:
            return free[0]
        if len(fits) > 1 and not scope.data_labels and not all(scope.plates[axis].is_declared for axis in fits):
            # Only a diagram is drawn without data, and there the likeliest axis will do.
            return min(fits, key=lambda axis: (axis in scope.own_plates, not scope.plates[axis].is_declared))
        wanted = f"the label '{labels[0]}'"
    else:
        if index.level_of is None:
            hint = _index_hint(scope, argument.value, free)
            raise InputError("an index is a level of a plate, never a number or a position", hint=hint)
        fits = [axis for axis in free if scope.same_levels(axis, index.level_of)]
        wanted = f"the levels of {index.level_of}"
        if not fits and any(scope.same_levels(plate, index.level_of) for plate in target.plates):
            hint = "leave the index out: a nested plate already carries its parents"
            raise InputError(f"{index.level_of} is a parent of the indexed value's plate, not an axis of it", hint=hint)
    if not fits:
        raise InputError(f"no axis of the indexed value has {wanted}; {axes}")
    if len(fits) > 1:
        raise InputError(f"the axes {' and '.join(fits)} both have {wanted}", hint=f"name one: x[{fits[0]}=...]")
    return fits[0]
