"""Resolves a `dist`: which distribution it names, and which argument is which."""

from collections.abc import Mapping

from cogspec.errors import InputError, blame, each
from cogspec.model import terms
from cogspec.model.along import Direction, plate_names
from cogspec.model.distributions import vectors
from cogspec.model.distributions.family import Family, Signature, Slot
from cogspec.model.expressions import Scope
from cogspec.model.habits import argument_hint, hint_for
from cogspec.model.plates import Plates
from cogspec.model.terms import Term, call, constant
from cogspec.spec import syntax
from cogspec.spec.syntax import Syntax


def resolve_dist(scope: Scope, tree: Syntax, known: Mapping[str, Signature]) -> Term:
    with blame(tree.position):
        if isinstance(tree, syntax.Conditional):
            then, otherwise = each(lambda branch: resolve_dist(scope, branch, known), (tree.then, tree.otherwise))
            return terms.choose(scope.number(tree.condition), then, otherwise)
        if not isinstance(tree, syntax.Call):
            bare = known.get(tree.name) if isinstance(tree, syntax.Name) else None
            hint = f"it is written {bare}" if bare else "an expression goes under deterministic:"
            raise InputError("dist must name a distribution with its arguments", hint=hint)
        if tree.function not in known:
            hint = hint_for(tree.function, known) or "you can define it under distributions:"
            raise InputError(f"there is no distribution {tree.function}", hint=hint)
        family = known[tree.function]
        given = _match(family, tree)
        if isinstance(family, Family):
            return _draw(family, _numbers(scope, given))
        over = plate_names(scope.plates, given.pop("over"))
        return _over_plate(scope, family, _numbers(scope, given), over, tree)


def _numbers(scope: Scope, given: dict[str, Syntax]) -> dict[str, Term]:
    return dict(zip(given, each(scope.number, given.values()), strict=True))


def _draw(family: Signature, arguments: dict[str, Term]) -> Term:
    return terms.Draw(terms.varying(*arguments.values()), None, family, tuple(arguments), tuple(arguments.values()))


def _match(family: Signature, tree: syntax.Call) -> dict[str, Syntax]:
    slot_of = {name: slot for slot in family.slots for name in slot.names}
    filled: dict[Slot, tuple[str, Syntax]] = {}
    for argument in tree.arguments:
        if argument.name is None:
            continue
        place = argument.value.position
        if argument.name not in slot_of:
            hint = argument_hint(argument.name, slot_of) or f"it is written {family}"
            raise InputError(f"{family.name} has no argument {argument.name}=", place, hint=hint)
        if (slot := slot_of[argument.name]) in filled:
            raise InputError(f"give {filled[slot][0]}= or {argument.name}=, not both", place)
        filled[slot] = (argument.name, argument.value)
    open_slots = [slot for slot in family.slots if slot not in filled]
    for value in (argument.value for argument in tree.arguments if argument.name is None):
        if not open_slots:
            raise InputError(f"too many arguments: it is written {family}", value.position)
        slot = open_slots.pop(0)
        if slot.positional is None:
            choices = " or ".join(f"{name}=" for name in slot.names)
            message = f"this argument of {family.name} must be named, because tools disagree on it"
            raise InputError(message, value.position, hint=f"write {choices} before it, as in {family}")
        filled[slot] = (slot.positional, value)
    for slot in open_slots:
        if not slot.optional:
            raise InputError(
                f"{family.name} lacks its argument {' or '.join(slot.names)}", hint=f"it is written {family}"
            )
    return dict(filled[slot] for slot in family.slots if slot in filled)


def _over_plate(
    scope: Scope, family: Signature, arguments: dict[str, Term], over: tuple[str, ...], tree: Syntax
) -> Term:
    plates = scope.plates
    if family is vectors.LKJ:
        if len(set(over)) != 2 or len(over) != 2 or not scope.same_levels(*over):
            raise InputError("LKJ is over two axes with the same levels", hint="over=[a, b], where b is {same_as: a}")
    elif len(over) != 1:
        raise InputError(f"{family.name} is over one plate")
    direction = Direction.within_parents(plates, over[0], tree.position)
    if family is vectors.CATEGORICAL:
        return _categorical(scope, arguments, direction)
    used_up: set[str] = set()
    if family is vectors.MV_NORMAL:
        if ("sd" in arguments) != ("corr" in arguments):
            raise InputError("MvNormal takes sd= with corr=, or cov= alone")
        matrix = arguments.get("cov") or arguments["corr"]
        used_up = set(matrix_axes(plates, matrix, over[0]))
        if len(used_up) != 2 and (used_up or "cov" in arguments):
            hint = f"list {over[0]} and a plate that is {{same_as: {over[0]}}}; corr= may also be one number"
            raise InputError(f"the matrix must vary over two axes with the levels of {over[0]}", hint=hint)
    for name in ("n", "eta"):
        if name in arguments and arguments[name].plates.intersection(over):
            raise InputError(f"{name} is one number for the whole of {over[0]}, so it cannot vary along it")
    kept = [value.plates - used_up if name in ("cov", "corr") else value.plates for name, value in arguments.items()]
    varying = plates.closure(over).union(*kept)
    return terms.Draw(varying, None, family, tuple(arguments), tuple(arguments.values()), over)


def matrix_axes(plates: Plates, matrix: Term, over: str) -> list[str]:
    return [name for name, plate in plates.items() if name in matrix.plates and plate.base == plates[over].base]


def _categorical(scope: Scope, arguments: dict[str, Term], direction: Direction) -> Term:
    """Whatever the spelling, the result has the probabilities `p` and the condition `valid`."""
    over = direction.over
    if "logits" in arguments:
        p = direction.apply("softmax", arguments["logits"])
    elif "cumulative" in arguments:
        cumulative = arguments["cumulative"]
        cuts = scope.plates.innermost(cumulative.plates - scope.own_plates)
        if len(cuts) != 1 or over in cumulative.plates:
            raise InputError(
                f"cumulative= must vary over one plate that the node does not list, one level shorter than {over}"
            )
        plates = cumulative.plates - set(cuts) | scope.plates.closure([over])
        p = terms.Increments(plates, None, cumulative, cuts[0], over, direction.position)
    else:
        p = arguments.get("p") or direction.apply("normalize", constant(1))
    valid = constant(1) if "logits" in arguments else call(">=", direction.apply("min", p), constant(0))
    if "p" in arguments:
        excess = call("abs", call("-", direction.apply("sum", p), constant(1)))
        valid = call("and", valid, call("<", excess, constant(vectors.SUM_TOLERANCE)))
    plates = direction.covering(p) - {over}
    return terms.Draw(plates, over, vectors.CATEGORICAL, ("p", "valid"), (p, valid), (over,))
