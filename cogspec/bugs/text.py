"""Expressions in a spec's spelling, with no more brackets than they need."""

from collections.abc import Sequence
from dataclasses import dataclass

from cogspec.spec.parser import COMPARISONS

_CONDITIONAL, _NEGATION, _POWER, _ATOM = 0, 7, 8, 9
_BINDING = {"or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4), "+": 5, "-": 5, "*": 6, "/": 6}


@dataclass(frozen=True)
class Text:
    text: str
    binding: int = _ATOM

    def at_least(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def plain_number(value: float) -> int | float:
    return int(value) if float(value).is_integer() and abs(value) < 1e15 else float(value)


def number(value: float) -> Text:
    return Text(repr(plain_number(value)), _NEGATION if value < 0 else _ATOM)


def conditional(condition: Text, then: Text, otherwise: Text) -> Text:
    return Text(f"{then.at_least(1)} if {condition.at_least(1)} else {otherwise.text}", _CONDITIONAL)


def function(name: str, *arguments: str) -> Text:
    return Text(f"{name}({', '.join(arguments)})")


def subscripted(target: Text, indices: Sequence[str]) -> Text:
    return Text(f"{target.at_least(_ATOM)}[{', '.join(indices)}]") if indices else target


def operation(name: str, *operands: Text) -> Text:
    match name, operands:
        case "ifelse", _:
            return conditional(*operands)
        case "neg", (operand,):
            return Text(f"-{operand.at_least(_POWER)}", _NEGATION)
        case "not", (operand,):
            return Text(f"not {operand.at_least(_BINDING[name])}", _BINDING[name])
        case "^", (base, exponent):
            return Text(f"{base.at_least(_ATOM)}^{exponent.at_least(_NEGATION)}", _POWER)
        case _, (left, right) if name in _BINDING:
            binding = _BINDING[name]
            return Text(
                f"{left.at_least(binding + (name in COMPARISONS))} {name} {right.at_least(binding + 1)}", binding
            )
    return function(name, *(operand.text for operand in operands))
