"""Resolves the functions that work along a plate. Most are rewritten in terms of `sum` and `max`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cogspec.errors import InputError, Position, listing
from cogspec.model import terms
from cogspec.model.plates import Plates
from cogspec.model.terms import Term, call, constant
from cogspec.spec import syntax

if TYPE_CHECKING:
    from cogspec.model.expressions import Scope

REDUCING = ("sum", "mean", "sd", "prod", "max", "min", "logsumexp")
FUNCTIONS = (*REDUCING, "softmax", "normalize", "cumsum", "rank", "previous")


@dataclass(frozen=True)
class Direction:
    """A plate to run along, with the ancestors that are kept apart."""

    plates: Plates
    over: str
    by: tuple[str, ...]
    position: Position | None

    @classmethod
    def within_parents(cls, plates: Plates, over: str, position: Position | None) -> "Direction":
        return cls(plates, over, plates[over].ancestors, position)

    @property
    def swept(self) -> frozenset[str]:
        return self.plates.closure([self.over]) - set(self.by)

    def check(self, operand: Term) -> None:
        for name in sorted(operand.plates - self.swept):
            if outer := self.swept.intersection(self.plates[name].ancestors):
                raise InputError(
                    f"the value varies over {name}, which is nested in {listing(sorted(outer))}",
                    self.position,
                    hint=f"go along {name} first, or keep its parents apart with by=",
                )

    def apply(self, function: str, x: Term) -> Term:
        self.check(x)
        match function:
            case "mean":
                return call("/", self.apply("sum", x), self.apply("sum", constant(1)))
            case "sd":
                squares = self.apply("sum", call("^", call("-", x, self.apply("mean", x)), constant(2)))
                return call("sqrt", call("/", squares, call("-", self.apply("sum", constant(1)), constant(1))))
            case "min":
                return call("neg", self.apply("max", call("neg", x)))
            case "softmax":
                return self.spread(call("exp", call("-", x, self.apply("logsumexp", x))))
            case "normalize":
                return self.spread(call("/", x, self.apply("sum", x)))
        kept = x.plates - self.swept | set(self.by) if function in REDUCING else self.covering(x)
        return terms.Along(kept, None, function, x, self.over, self.by, self.position)

    def covering(self, *operands: Term) -> frozenset[str]:
        return terms.varying(*operands) | self.plates.closure([self.over])

    def spread(self, term: Term) -> Term:
        assert isinstance(term, terms.Apply)
        return terms.Apply(self.covering(term), None, term.function, term.operands)


def plate_names(plates: Plates, tree: syntax.Syntax) -> tuple[str, ...]:
    items = tree.items if isinstance(tree, syntax.Listing) else (tree,)
    if not all(isinstance(item, syntax.Name) for item in items):
        raise InputError("this must name a plate", tree.position)
    return tuple(plates.named(item.name, item.position).name for item in items if isinstance(item, syntax.Name))


def resolve(scope: "Scope", tree: syntax.Call) -> Term:
    name = tree.function
    named = {argument.name: argument.value for argument in tree.arguments if argument.name}
    unnamed = [argument.value for argument in tree.arguments if not argument.name]
    required = {"over", "initial"} if name == "previous" else {"over"}
    if len(unnamed) != 1 or not required <= named.keys() <= required | {"by"}:
        usage = f"{name}(x, over=plate{', initial=value' if name == 'previous' else ''})"
        raise InputError(f"{name} works along a plate, and is written {usage}")
    over = plate_names(scope.plates, named["over"])
    if len(over) != 1:
        raise InputError(f"{name} works along one plate", named["over"].position, hint="nest two calls")
    direction = Direction(scope.plates, over[0], _kept_apart(scope.plates, over[0], named.get("by")), tree.position)
    if name != "previous":
        return direction.apply(name, scope.number(unnamed[0]))
    operand = scope.term(unnamed[0])
    direction.check(operand)
    initial = scope.level(named["initial"], operand.level_of) if operand.level_of else scope.number(named["initial"])
    plates = direction.covering(operand, initial)
    return terms.Previous(plates, operand.level_of, operand, initial, direction.over, direction.by, tree.position)


def _kept_apart(plates: Plates, over: str, given: syntax.Syntax | None) -> tuple[str, ...]:
    plate = plates[over]
    if given is None:
        if plate.ancestors and plate.base == over:
            raise InputError(
                f"{over} is nested in {listing(plate.ancestors)}, so say which of them to keep apart",
                hint=f"by=[{', '.join(plate.ancestors)}] keeps all apart, and by=[] pools everything",
            )
        return plate.ancestors
    names = plates.closure(plate_names(plates, given))
    if strangers := sorted(names - set(plate.ancestors)):
        hint = "plates that cross it are always kept apart"
        raise InputError(f"{over} is not nested in {listing(strangers)}", given.position, hint=hint)
    return tuple(name for name in plate.ancestors if name in names)
