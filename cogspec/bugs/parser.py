"""The text of a BUGS or JAGS model to statements."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from cogspec.bugs.tokens import Tokens
from cogspec.bugs.tree import Blank, Call, Counter, Expression, Loop, Number, Read, walk
from cogspec.errors import InputError, Position, blame

_BINDING = {
    "||": 1,
    "&&": 2,
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], 4),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys("*/", 6),
    **dict.fromkeys(["%*%", "%%", "%/%"], 7),
    ":": 8,
    **dict.fromkeys(["^", "**"], 10),
}
_PREFIXES = {"!": 3, "-": 9, "+": 9}
_LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}


@dataclass(frozen=True, eq=False)
class Statement:
    loops: tuple[Loop, ...]
    target: Read
    value: Expression
    is_stochastic: bool
    bounds: Call | None
    """`T(a, b)`, `I(a, b)` or `C(a, b)`."""
    position: Position
    comment: str


@dataclass(frozen=True)
class Program:
    declared: list[Read]
    data: list[Statement]
    model: list[Statement]
    comment: str


def parse_model(text: str, file: str) -> Program:
    return _Parser(Tokens(text, file)).program()


def parse_expression(text: str) -> Expression:
    return _Parser(Tokens(text, "")).expression()


class _Parser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.counters: dict[str, str] = {}

    def program(self) -> Program:
        tokens, declared = self.tokens, []
        opening = takewhile(lambda line: line.startswith("#"), tokens.text.lstrip("\ufeff \t\n").split("\n"))
        comment = " ".join(" ".join(line.strip("#") for line in opening).split())
        if tokens.accept("var"):
            declared.append(self.variable())
            while tokens.accept(","):
                declared.append(self.variable())
            tokens.accept(";")
        data = list(self.block(())) if tokens.accept("data") else []
        if not tokens.accept("model"):
            raise tokens.unexpected("model {", "a BUGS or JAGS file holds model { ... }, and nothing that calls it")
        tokens.accept(";")
        model = list(self.block(()))
        if tokens.next.kind != "end":
            raise tokens.unexpected("the end of the file", "data go in a file of their own, named with --data")
        return Program(declared, data, model, comment)

    def block(self, loops: tuple[Loop, ...]) -> Iterator[Statement]:
        self.tokens.expect("{")
        while not self.tokens.accept("}"):
            if not self.tokens.accept(";"):
                yield from self.statements(loops)

    def statements(self, loops: tuple[Loop, ...]) -> Iterator[Statement]:
        tokens, position = self.tokens, self.tokens.position()
        if not tokens.accept("for"):
            with blame(position):
                yield self.relation(loops, position)
            return
        tokens.expect("(")
        name, outer = tokens.name(), self.counters
        tokens.expect("in")
        with blame(position):
            span = self.expression()
        if not (isinstance(span, Call) and span.function == ":"):
            raise InputError("a loop must run over a range such as 1:n", position)
        tokens.expect(")")
        self.counters = outer | {name: f"{name}#{tokens.offset}"}
        loops = (*loops, loop_over(span, self.counters[name]))
        with tokens.nested():
            yield from self.block(loops) if tokens.next.text == "{" else self.statements(loops)
        self.counters = outer

    def relation(self, loops: tuple[Loop, ...], position: Position) -> Statement:
        tokens, link, bounds = self.tokens, None, None
        if tokens.next.text == "if":
            raise InputError("BUGS has no if statement", hint="write ifelse(condition, a, b)")
        if tokens.next.text in _LINKS and tokens.after_next.text == "(":
            link = _LINKS[tokens.take().text]
            tokens.take()
        target = self.variable()
        if link:
            tokens.expect(")")
        if target.name in self.counters:
            raise InputError(f"{target.name} counts a loop, so it cannot be defined inside it")
        is_stochastic = not link and tokens.accept("~")
        if not is_stochastic and not tokens.accept("<-", "="):
            raise tokens.unexpected("<-" if link else "~ or <-")
        if is_stochastic:
            value: Expression = self.function()
            if tokens.next.text in ("T", "I", "C") and tokens.after_next.text == "(":
                bounds = self.function()
        else:
            value = Call(link, (self.expression(),)) if link else self.expression()
        code, _, comment = tokens.text[tokens.offset : tokens.offset + 500].partition("\n")[0].partition("#")
        comment = "" if code.strip("; \t") else " ".join(comment.strip("#").split())
        return Statement(loops, target, value, is_stochastic, bounds, position, comment)

    def variable(self) -> Read:
        position, name = self.tokens.position(), self.tokens.name("the name of a variable")
        indices = self.tokens.separated(self.argument, "]") if self.tokens.accept("[") else []
        return Read(name, tuple(indices), position)

    def function(self) -> Call:
        position, name = self.tokens.position(), self.tokens.name("a distribution")
        self.tokens.expect("(")
        arguments = [] if self.tokens.accept(")") else self.tokens.separated(self.argument, ")")
        return Call(name, tuple(arguments), position)

    def argument(self) -> Expression:
        return Blank() if self.tokens.next.text in (",", ")", "]") else self.expression()

    def expression(self, floor: int = 0) -> Expression:
        """Takes the operators that bind more tightly than `floor`."""
        tokens, last = self.tokens, 0
        left = self.operand()
        while (binding := _BINDING.get(tokens.next.text, 0)) > floor:
            position, operator = tokens.position(), tokens.take().text
            if (operator == ":" and floor >= _BINDING["<"]) or last == _BINDING[":"]:
                message = "WinBUGS reads 1:n-1 as 1:(n-1), and JAGS 4 as (1:n)-1, so this range is ambiguous"
                raise InputError(message, position, hint="add brackets")
            if binding == last == _BINDING["<"]:
                raise InputError("comparisons cannot be chained", position, hint="join them with &&")
            with tokens.nested():
                right = self.expression(binding - 1 if binding == _BINDING["^"] else binding)
            left, last = Call("^" if operator == "**" else operator, (left, right), position), binding
        return left

    def operand(self) -> Expression:
        tokens = self.tokens
        if tokens.next.text in _PREFIXES:
            sign = tokens.take().text
            with tokens.nested():
                inner = self.expression(_PREFIXES[sign])
            if sign == "-" and isinstance(inner, Number):
                return Number(-inner.value)
            return inner if sign == "+" else Call("neg" if sign == "-" else "!", (inner,))
        if tokens.next.kind == "number":
            if not math.isfinite(value := float(tokens.take().text.removesuffix("L"))):
                raise InputError("this number is too large")
            return Number(value)
        if tokens.accept("("):
            with tokens.nested():
                inner = self.expression()
            tokens.expect(")")
            return inner
        if tokens.next.kind != "name":
            raise tokens.unexpected("a value")
        if tokens.after_next.text == "(":
            return self.function()
        if tokens.next.text in self.counters and tokens.after_next.text != "[":
            return Counter(self.counters[tokens.take().text])
        return self.variable()


def loop_over(span: Call, counter: str) -> Loop:
    first, last = span.arguments
    is_length = isinstance(last, Call) and last.function == "length"
    names = [] if is_length else [part.name for part in walk(last) if isinstance(part, Read)]
    return Loop(counter, first, last, names[0] if names else "")
