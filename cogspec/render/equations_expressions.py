"""Expressions as LaTeX, with the subscripts that the spec leaves out written in."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from cogspec.model import along, terms
from cogspec.model.expressions import Scope
from cogspec.render.equations_markup import FUNCTIONS
from cogspec.render.equations_symbols import Symbols, name_symbol, upright
from cogspec.spec import syntax
from cogspec.spec.labels import label_in
from cogspec.spec.syntax import Syntax

WHOLE_AXIS = r"{\bullet}"

_COMPARISONS = {"<": "<", ">": ">", "==": "=", "<=": r"\le", ">=": r"\ge", "!=": r"\ne"}
_SPELLINGS = {"Phi": r"\Phi", "probit": r"\Phi^{-1}", "lgamma": r"\log\Gamma"}
_FENCES = {"abs": (r"\lvert ", r"\rvert "), "floor": (r"\lfloor ", r"\rfloor ")}
_TALL = re.compile(r"\\(frac|begin|sum|prod)")


class Binding(IntEnum):
    """How tightly a piece holds together, which decides where it needs brackets."""

    CASES = 0
    SUM = 1
    QUOTIENT = 2
    PRODUCT = 3
    POWER = 4
    ATOM = 5


class Piece(NamedTuple):
    latex: str
    binding: Binding = Binding.ATOM

    def within(self, binding: Binding) -> str:
        return self.latex if self.binding >= binding else fence(self.latex)


def fence(latex: str, opening: str = "(", closing: str = ")") -> str:
    return rf"\left{opening}{latex}\right{closing}" if _TALL.search(latex) else f"{opening}{latex}{closing}"


def cases(rows: Sequence[tuple[str, str | None]]) -> str:
    """Each row is a value and its condition; None stands for every other case."""
    lines = (rf"{value} & \text{{if }} {when}" if when else rf"{value} & \text{{otherwise}}" for value, when in rows)
    return r"\begin{cases} " + r" \\ ".join(lines) + r" \end{cases}"


def is_truth(tree: Syntax) -> bool:
    return isinstance(tree, syntax.Operation) and tree.operator in (*_COMPARISONS, "and", "or", "not")


@dataclass(frozen=True)
class Writer:
    symbols: Symbols
    scope: Scope
    indices: Mapping[str, str]
    """What each plate's subscript is at this point of the expression."""
    in_use: frozenset[str] = frozenset()
    """The indices that a sum may not take."""
    remarks: list[str] = field(default_factory=list)
    """Collects what must be said beside the equation."""

    def at(self, indices: Mapping[str, str]) -> "Writer":
        return replace(self, indices={**self.indices, **indices}, in_use=self.in_use | set(indices.values()))

    def latex(self, tree: Syntax) -> str:
        return self.piece(tree).latex

    def piece(self, tree: Syntax) -> Piece:
        match tree:
            case syntax.Number(text=text):
                return _number(text)
            case syntax.Quoted(text=text):
                return Piece(upright(text))
            case syntax.Name(name=name):
                return self._name(name)
            case syntax.Operation() if is_truth(tree):
                return Piece(r"\mathbf{1}" + fence(self.condition(tree), "[", "]"))
            case syntax.Operation():
                return self._arithmetic(tree)
            case syntax.Conditional():
                return Piece(self.branches(tree, self.latex), Binding.CASES)
            case syntax.Subscript():
                return self._picked(tree)
        assert isinstance(tree, syntax.Call)
        return self._along(tree) if any(a.name == "over" for a in tree.arguments) else self._call(tree)

    def branches(self, tree: Syntax, write: Callable[[Syntax], str]) -> str:
        rows: list[tuple[str, str | None]] = []
        while isinstance(tree, syntax.Conditional):
            rows.append((write(tree.then), self.condition(tree.condition)))
            tree = tree.otherwise
        return cases([*rows, (write(tree), None)]) if rows else write(tree)

    def condition(self, tree: Syntax, inside: str = "") -> str:
        match tree:
            case syntax.Operation(operator="not", operands=(operand,)):
                return r"\text{not }" + fence(self.condition(operand))
            case syntax.Operation(operator="and" | "or" as word, operands=operands):
                joined = rf" \text{{ {word} }} ".join(self.condition(operand, word) for operand in operands)
                return joined if inside in ("", word) else fence(joined)
            case syntax.Operation(operator=operator, operands=operands) if operator in _COMPARISONS:
                return f" {_COMPARISONS[operator]} ".join(self.piece(side).within(Binding.SUM) for side in operands)
            case syntax.Call(function="missing", arguments=(subject,)):
                return self.latex(subject.value) + r" \text{ is missing}"
        return self.piece(tree).within(Binding.SUM) + r" \ne 0"

    def _name(self, name: str) -> Piece:
        if name in self.scope.node_names:
            latex = self.symbols.node(name, self.indices)
            stem = self.symbols.nodes[name].stem
            is_compound = re.search(r"[-+/<>=]", re.sub(r"\{[^{}]*\}", "", stem))
            return Piece(
                latex, Binding.SUM if is_compound else Binding.POWER if re.search(r"[\^']", stem) else Binding.ATOM
            )
        if name in self.scope.plates:
            return Piece(self.indices[name], Binding.SUM if self.indices[name].endswith("-1") else Binding.ATOM)
        if name == "PI":
            is_taken = any(symbol.stem == r"\pi" for symbol in self.symbols.nodes.values())
            return Piece(r"3.14159\ldots" if is_taken else r"\pi")
        return Piece(name_symbol(name).indexed())

    def _arithmetic(self, tree: syntax.Operation) -> Piece:
        left, right = self.piece(tree.operands[0]), self.piece(tree.operands[-1]) if tree.operands[1:] else Piece("")
        is_negated = isinstance(first := tree.operands[0], syntax.Operation) and first.operator == "neg"
        match tree.operator:
            case "neg":
                return Piece("-" + left.within(Binding.QUOTIENT), Binding.SUM)
            case "+" | "-":
                return Piece(
                    f"{left.within(Binding.SUM)} {tree.operator} {right.within(Binding.QUOTIENT)}", Binding.SUM
                )
            case "^":
                return Piece(f"{left.within(Binding.ATOM)}^{{{right.latex}}}", Binding.POWER)
            case "*":
                factor = right.within(Binding.PRODUCT)
                sign = r" \times " if factor[0].isdigit() else r"\,"
                product = (left.latex if is_negated else left.within(Binding.PRODUCT)) + sign + factor
                return Piece(product, Binding.SUM if is_negated else Binding.PRODUCT)
        is_simple = (is_negated or left.binding >= Binding.PRODUCT) and right.binding >= Binding.POWER
        is_tall = _TALL.search(right.latex) or left.binding < Binding.ATOM and _TALL.search(left.latex)
        if is_simple and not is_tall:
            return Piece(f"{left.latex}/{right.latex}", min(left.binding, Binding.QUOTIENT))
        return Piece(rf"\frac{{{left.latex}}}{{{right.latex}}}", Binding.POWER)

    def _call(self, tree: syntax.Call) -> Piece:
        name = tree.function
        if name == "missing":
            return Piece(rf"\mathbf{{1}}[{self.condition(tree)}]")
        inside = ", ".join(self.latex(argument.value) for argument in tree.arguments)
        if name == "sqrt":
            return Piece(rf"\sqrt{{{inside}}}", Binding.POWER)
        if name in _FENCES:
            return Piece(fence(inside, *_FENCES[name]))
        return Piece(_function(name) + fence(inside))

    def _picked(self, tree: syntax.Subscript) -> Piece:
        pick = self.scope.term(tree)
        assert isinstance(pick, terms.Pick)
        arguments = sorted(tree.arguments, key=lambda argument: argument.name is None)
        levels = [
            upright(label) if (label := label_in(a.value)) is not None else self.latex(a.value) for a in arguments
        ]
        return self.at(dict(zip(pick.axes, levels, strict=True))).piece(tree.target)

    def _along(self, tree: syntax.Call) -> Piece:
        name, plates = tree.function, self.scope.plates
        given = {argument.name: argument.value for argument in tree.arguments}
        operand, (over,) = given[None], along.plate_names(plates, given["over"])
        apart = plates.closure(along.plate_names(plates, given["by"])) if "by" in given else plates[over].ancestors
        swept = [plate for plate in (*plates[over].ancestors, over) if plate not in apart]
        keeps_plate = name not in along.REDUCING
        if swept[:-1] and name in ("previous", "cumsum"):
            pooled = ",".join(self.indices[plate] for plate in swept[:-1])
            self.remarks.append(rf"{self.symbols.indices[over]} \text{{ runs on across }} {pooled}")
        if name == "previous":
            return self._previous(operand, over, given["initial"])
        fresh = {plate: self._fresh_index(plate) for plate in swept}
        inner, running, current = self.at(fresh), ",".join(fresh.values()), self.indices[over]
        if name == "cumsum" and current != WHOLE_AXIS:
            name, running = "sum", rf"{fresh[over]} \le {current}"
        elif name == "normalize" and isinstance(operand, syntax.Name) and current != WHOLE_AXIS:
            return Piece(rf"\frac{{{self.latex(operand)}}}{{\sum_{{{running}}} {inner.latex(operand)}}}", Binding.POWER)
        elif keeps_plate and all(self.indices[plate] == self.symbols.indices[plate] for plate in swept):
            inner, running = self, ",".join(self.indices[plate] for plate in swept)
        elif keeps_plate and current != WHOLE_AXIS:
            return Piece(rf"{_function(name)}_{{{running}}}{fence(inner.latex(operand))}_{{{current}}}", Binding.POWER)
        if name in ("sum", "prod"):
            return Piece(rf"\{name}_{{{running}}} {inner.piece(operand).within(Binding.QUOTIENT)}", Binding.QUOTIENT)
        return Piece(rf"\operatorname{{{name}}}_{{{running}}}{fence(inner.latex(operand))}")

    def _previous(self, operand: Syntax, over: str, initial: Syntax) -> Piece:
        index = self.indices[over] if self.indices[over] != WHOLE_AXIS else self.symbols.indices[over]
        earlier, start = self.at({over: f"{index}-1"}).piece(operand), self.latex(initial)
        if isinstance(operand, syntax.Name) and operand.name in self.scope.node_names and index.isalpha():
            before_first = self.at({over: "0"}).latex(operand)
            is_new = not any(remark.startswith(f"{before_first} =") for remark in self.remarks)
            if over in self.symbols.axes(operand.name) and (is_new or f"{before_first} = {start}" in self.remarks):
                self.remarks.append(f"{before_first} = {start}")
                return earlier
        return Piece(cases([(start, f"{index} = 1"), (earlier.latex, None)]), Binding.CASES)

    def _fresh_index(self, plate: str) -> str:
        index = self.symbols.indices[plate]
        while index in self.in_use:
            index += "'"
        return index


def _function(name: str) -> str:
    return _SPELLINGS.get(name) or (f"\\{name}" if f"\\{name}" in FUNCTIONS else rf"\operatorname{{{name}}}")


def _number(text: str) -> Piece:
    mantissa, _, exponent = text.lower().partition("e")
    if not exponent:
        return Piece(text)
    power = f"10^{{{exponent.removeprefix('+')}}}"
    return Piece(power, Binding.POWER) if mantissa == "1" else Piece(rf"{mantissa} \times {power}", Binding.QUOTIENT)
