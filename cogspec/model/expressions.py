"""Resolves the names in an expression and works out the plates that it varies over."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from cogspec.errors import InputError, Position, blame, each, listing
from cogspec.ir.functions import ELEMENTARY
from cogspec.model import along, indexing, terms
from cogspec.model.habits import hint_for
from cogspec.model.plates import Plates
from cogspec.model.terms import Term, call, constant
from cogspec.spec import syntax
from cogspec.spec.labels import label_in
from cogspec.spec.parser import COMPARISONS
from cogspec.spec.syntax import Syntax

FUNCTIONS = {
    name: 2 if name in ("min", "max") else 1
    for name in ELEMENTARY
    if name.isidentifier() and name not in ("neg", "and", "or", "not")
}
"""The elementwise functions, with the number of arguments that each takes."""


@dataclass(frozen=True)
class Scope:
    """What the names in an expression can mean."""

    plates: Plates
    node_names: Collection[str]
    node_value: Callable[[str, Position | None], Term]
    data_labels: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The labels of plates that are read from data, when the data are at hand."""
    own_plates: frozenset[str] = frozenset()
    distributions: Collection[str] = ()
    subscripts: Mapping[str, str] = field(default_factory=dict)

    def term(self, tree: Syntax) -> Term:
        """The expression's value, which may be a level."""
        with blame(tree.position):
            match tree:
                case syntax.Number():
                    return constant(tree.value)
                case syntax.Name():
                    return self._name(tree)
                case syntax.Operation() if tree.operator in COMPARISONS:
                    return self._comparison(tree)
                case syntax.Operation():
                    return call(tree.operator, *each(self.number, tree.operands))
                case syntax.Conditional():
                    return self._conditional(tree)
                case syntax.Subscript():
                    return indexing.pick(self, tree)
                case syntax.Call():
                    return self._call(tree)
                case syntax.Quoted():
                    raise InputError(
                        f'the label "{tree.text}" is not a number', hint="compare it with a level, or index by it"
                    )
            raise InputError("a list is not a value", hint="put the values on a plate, as a mapping from its labels")

    def number(self, tree: Syntax) -> Term:
        return self.as_number(self.term(tree), tree.position)

    def as_number(self, term: Term, position: Position | None) -> Term:
        return terms.LevelNumber(term.plates, None, term, position) if term.level_of else term

    def level(self, tree: Syntax, plate: str) -> Term:
        """The expression as a level of `plate`, so that numbers and quoted text are its labels."""
        if isinstance(tree, syntax.Conditional):
            return terms.choose(
                self.number(tree.condition), self.level(tree.then, plate), self.level(tree.otherwise, plate)
            )
        if (label := label_in(tree)) is not None:
            self.require_label(plate, label, tree.position)
            return terms.NamedLevel(frozenset(self.plates[plate].ancestors), plate, label, tree.position)
        term = self.term(tree)
        if not self.same_levels(term.level_of, plate):
            raise InputError(f"this is not a level of {plate}", tree.position)
        return term

    def same_levels(self, first: str | None, second: str | None) -> bool:
        return first is not None and second is not None and self.plates[first].base == self.plates[second].base

    def labels_of(self, plate: str) -> Collection[str]:
        """Empty if they count from 1, or come from data that are not at hand."""
        return self.plates[plate].labels or self.data_labels.get(self.plates[plate].base, ())

    def require_label(self, plate: str, label: str, position: Position | None) -> None:
        if not self.plates.may_have(plate, label, self.data_labels):
            known = self.labels_of(plate)
            hint = f"its labels are {listing(known)}" if known else "its labels count from 1"
            raise InputError(f"plate {plate} has no level '{label}'", position, hint=hint)

    def current_level(self, plate: str) -> Term:
        return terms.CurrentLevel(self.plates.closure([plate]), plate)

    def _name(self, tree: syntax.Name) -> Term:
        if tree.name in self.node_names:
            return self.node_value(tree.name, tree.position)
        if tree.name in self.plates:
            return self.current_level(tree.name)
        if tree.name == "PI":
            return constant(math.pi)
        hint = hint_for(tree.name, [*self.node_names, *self.plates])
        if any(tree.name in self.labels_of(plate) for plate in self.plates):
            hint = f'for the label, write "{tree.name}" in quotes'
        if tree.name in self.subscripts or tree.name in ("i", "j"):
            hint = "leave the subscript out: expressions line up by plate"
        hint = hint or "to use a column of the data, add a node with `observed: true`, or list it in a plate's inputs"
        raise InputError(f"there is no node or plate {tree.name}", hint=hint)

    def _conditional(self, tree: syntax.Conditional) -> Term:
        branches = (tree.then, tree.otherwise)
        condition, *known = each(
            lambda part: None if isinstance(part, syntax.Quoted) else self.term(part), (tree.condition, *branches)
        )
        plates = [term.level_of for term in known if term]
        pairs = zip(known, branches, strict=True)
        if plates and all(self.same_levels(plate, plates[0]) for plate in plates):
            then, otherwise = (term or self.level(b, str(plates[0])) for term, b in pairs)
        else:
            then, otherwise = (self.as_number(term or self.term(b), b.position) for term, b in pairs)
        condition = self.as_number(condition or self.term(tree.condition), tree.condition.position)
        return terms.choose(condition, then, otherwise)

    def _comparison(self, tree: syntax.Operation) -> Term:
        sides = each(lambda side: None if isinstance(side, syntax.Quoted) else self.term(side), tree.operands)
        is_equality = tree.operator in ("==", "!=")
        for index, side in enumerate(sides):
            other = tree.operands[1 - index]
            if side is None or side.level_of is None or (label := label_in(other)) is None:
                continue
            if is_equality and (isinstance(other, syntax.Quoted) or self.plates[side.level_of].labels):
                self.require_label(side.level_of, label, other.position)
                same = terms.HasLabel(side.plates, None, side, (label,))
                return same if tree.operator == "==" else call("not", same)
            if isinstance(other, syntax.Quoted):
                sides[1 - index] = self.level(other, side.level_of)
                break
        left, right = (side or self.term(operand) for side, operand in zip(sides, tree.operands, strict=True))
        if not self.same_levels(left.level_of, right.level_of):
            return call(tree.operator, *(self.as_number(side, tree.position) for side in (left, right)))
        if not is_equality:
            left, right = (terms.LevelOrder(side.plates, None, side, tree.position) for side in (left, right))
        return call(tree.operator, left, right)

    def _call(self, tree: syntax.Call) -> Term:
        name, arguments = tree.function, tree.arguments
        if name in along.FUNCTIONS and not (
            name in FUNCTIONS and len(arguments) > 1 and not any(a.name for a in arguments)
        ):
            return along.resolve(self, tree)
        if name == "missing":
            subject = self.term(arguments[0].value) if len(arguments) == 1 else None
            if not isinstance(subject, terms.NodeValue):
                raise InputError("missing takes the name of one observed node")
            return terms.IsMissing(subject.plates, None, subject.node)
        if name in self.node_names and name not in FUNCTIONS:
            raise InputError(f"{name} is a node, not a function", hint="write * to multiply, or [...] to index")
        if name in self.distributions:
            raise InputError(f"{name} is a distribution, not a value", hint="give it a node of its own, under dist:")
        if name not in FUNCTIONS:
            raise InputError(f"there is no function {name}", hint=hint_for(name, [*FUNCTIONS, *along.FUNCTIONS]))
        if len(arguments) != FUNCTIONS[name] or any(argument.name for argument in arguments):
            raise InputError(
                f"{name} takes {'two unnamed arguments' if FUNCTIONS[name] == 2 else 'one unnamed argument'}"
            )
        return call(name, *each(self.number, (argument.value for argument in arguments)))
