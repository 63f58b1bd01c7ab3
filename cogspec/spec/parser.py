"""Text to expression trees. The grammar is closed: nothing here can reach Python."""

import math
import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from cogspec.errors import InputError, Position
from cogspec.spec import syntax
from cogspec.spec.syntax import Argument, Syntax

MOST_TOKENS = 5_000
MOST_DEPTH = 60
MOST_BRACKETS = 25

KEYWORDS = frozenset({"if", "else", "and", "or", "not"})
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
          |(?P<name>[^\W\d][\w\u0300-\u036f]*(?:\.[^\W\d]\w*)*)
          |(?P<quoted>"[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’)
          |(?P<symbol>\*\*|<-(?=\s)|%in%|<=|>=|==|!=|&&|\|\||%\*%|\S))""",
    re.VERBOSE,
)
_SIZE_HINT = "move parts of it into deterministic nodes"
_HABITS = {
    "=": "write == to compare; a node's own name and = or <- are left out",
    "<-": "write only the right side, as the node's name is the key above it; to compare, write < -",
    **dict.fromkeys(["in", "%in%"], 'write x == "a" or x == "b"'),
    "is": "write == to compare, and missing(x) to test for a missing value",
    "for": "there are no loops: list the plate under the node's plates:",
    "if": "write a if condition else b",
    "@": "write sum(a * b, over=plate)",
    "$": "write the column's name alone",
    ";": "leave it out: each node has one expression",
    "{": "group with ( and )",
    ",": "write decimals with a point",
    "~": "write only the distribution; the node's name is the key above it",
    "&": "write and",
    "&&": "write and",
    "|": "write or",
    "||": "write or",
    "!": "write not",
    "?": "write a if condition else b",
    ":": "there are no ranges: expressions line up by plate, and sum(x, over=plate) adds along one",
    "%*%": "write sum(a * b, over=plate)",
    "%": "write a - b * floor(a / b)",
    "−": "this is a typographic minus; write -",
    "×": "write *",
    '"': "the quote is never closed",
    "'": "the quote is never closed",
    "T": "truncation has its own key: truncated: {lower: 0, upper: 1}",
    "I": "bounds have their own keys: truncated: {lower: 0}, or censored: {when: ..., at_least: ...}",
}


class _Token(NamedTuple):
    kind: str
    text: str
    position: Position | None


def parse(text: str, position: Position | None = None) -> Syntax:
    parser = _Parser(text, position)
    tree = parser.expression()
    if parser.next.kind != "end":
        raise parser.unexpected("an operator or the end of the expression")
    _refuse_depth(tree)
    return tree


def is_name(text: str) -> bool:
    found = _TOKEN.fullmatch(text)
    return bool(found and found["name"] == text and "." not in text and text not in KEYWORDS)


def _refuse_depth(tree: Syntax) -> None:
    """A long chain of operators is parsed by a loop, but later stages recurse over it."""
    level, size = [tree], 1
    for _ in range(MOST_DEPTH):
        level = [child for part in level for child in syntax.children(part)]
        # The middle of a < b < c stands in the tree twice, so a tree can outgrow its text.
        if (size := size + len(level)) > MOST_TOKENS:
            raise _too_long(tree.position)
    if level:
        raise _too_deep(tree.position)


def _too_deep(position: Position | None) -> InputError:
    message = f"the expression has more than {MOST_DEPTH} operations each applied to the result of the last"
    return InputError(message, position, hint=_SIZE_HINT)


def _too_long(position: Position | None) -> InputError:
    return InputError(f"the expression has more than {MOST_TOKENS:,} parts", position, hint=_SIZE_HINT)


def _tokens(text: str, start: Position | None) -> list[_Token]:
    """Folding lines changes only spaces, so counting the other characters finds each token in the file."""
    characters = start.visible_characters() if start else iter(())
    tokens, end, brackets = [], start, 0
    for found in _TOKEN.finditer(text.rstrip()):
        kind = str(found.lastgroup)
        word, place = found[kind], end
        if start and (spots := list(islice(characters, len("".join(word.split()))))):
            place, end = start.moved(*spots[0]), start.moved(spots[-1][0], spots[-1][1] + 1)
        tokens.append(_Token("symbol" if word in KEYWORDS else kind, word, place))
        brackets += (word in ("(", "[")) - (word in (")", "]"))
        if brackets > MOST_BRACKETS:
            raise InputError(f"brackets are nested more than {MOST_BRACKETS} deep", place, hint=_SIZE_HINT)
        if len(tokens) > MOST_TOKENS:
            raise _too_long(start)
    return [*tokens, _Token("end", "", end)]


class _Parser:
    def __init__(self, text: str, start: Position | None) -> None:
        self.tokens = _tokens(text, start)
        self.cursor = 0
        self.depth = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.cursor]

    def here(self) -> Position | None:
        return self.next.position

    def accept(self, *symbols: str) -> str | None:
        if self.next.kind == "symbol" and self.next.text in symbols:
            self.cursor += 1
            return self.tokens[self.cursor - 1].text
        return None

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected(f"'{symbol}'")

    def unexpected(self, wanted: str) -> InputError:
        token = self.next
        found = "the expression ends" if token.kind == "end" else f"found '{token.text[:40]}'"
        hint = _HABITS.get(token.text)
        if not hint and token.kind in ("name", "number"):
            hint = "write * to multiply, or a comma between arguments"
        return InputError(f"expected {wanted}, but {found}", self.here(), hint=hint)

    def nested(self, rule: Callable[[], Syntax]) -> Syntax:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise _too_deep(self.here())
        tree = rule()
        self.depth -= 1
        return tree

    def expression(self) -> Syntax:
        value = self.chain(("or",), lambda: self.chain(("and",), self.negation))
        place = self.here()
        if not self.accept("if"):
            return value
        condition = self.chain(("or",), lambda: self.chain(("and",), self.negation))
        self.expect("else")
        return syntax.Conditional(place, condition, value, self.nested(self.expression))

    def chain(self, symbols: tuple[str, ...], operand: Callable[[], Syntax]) -> Syntax:
        left = operand()
        while True:
            place = self.here()
            if not (symbol := self.accept(*symbols)):
                return left
            left = syntax.Operation(place, symbol, (left, operand()))

    def negation(self) -> Syntax:
        place = self.here()
        if self.accept("not"):
            return syntax.Operation(place, "not", (self.nested(self.negation),))
        return self.comparison()

    def comparison(self) -> Syntax:
        """`a < b < c` reads as in mathematics: both comparisons hold."""
        left = self.sum()
        whole: Syntax | None = None
        while True:
            place = self.here()
            if not (symbol := self.accept(*COMPARISONS)):
                return whole or left
            right = self.sum()
            link = syntax.Operation(place, symbol, (left, right))
            whole = syntax.Operation(place, "and", (whole, link)) if whole else link
            left = right

    def sum(self) -> Syntax:
        return self.chain(("+", "-"), lambda: self.chain(("*", "/"), self.signed))

    def signed(self) -> Syntax:
        place = self.here()
        if sign := self.accept("-", "+"):
            operand = self.nested(self.signed)
            return syntax.Operation(place, "neg", (operand,)) if sign == "-" else operand
        base = self.subscripted()
        place = self.here()
        return syntax.Operation(place, "^", (base, self.nested(self.signed))) if self.accept("^", "**") else base

    def subscripted(self) -> Syntax:
        tree = self.atom()
        while self.accept("["):
            tree = syntax.Subscript(tree.position, tree, self.arguments("]"))
        return tree

    def atom(self) -> Syntax:
        place, token = self.here(), self.next
        if self.accept("("):
            inner = self.nested(self.expression)
            self.expect(")")
            return inner
        if self.accept("["):
            items = self.arguments("]")
            if any(item.name for item in items):
                raise InputError("the items of a list have no names", place)
            return syntax.Listing(place, tuple(item.value for item in items))
        if token.kind not in ("number", "quoted", "name"):
            raise self.unexpected("a number, a name or '('")
        self.cursor += 1
        if token.kind == "quoted":
            return syntax.Quoted(place, token.text[1:-1])
        if token.kind == "number":
            if math.isinf(float(token.text)):
                raise InputError(f"{token.text[:40]} is too large a number", place)
            return syntax.Number(place, float(token.text), token.text)
        if self.accept("("):
            return syntax.Call(place, token.text, self.arguments(")"))
        return syntax.Name(place, token.text)

    def arguments(self, closing: str) -> tuple[Argument, ...]:
        found: list[Argument] = []
        while not self.accept(closing):
            name = None
            if self.next.kind == "name" and self.tokens[self.cursor + 1].text == "=":
                name = self.next.text
                if any(argument.name == name for argument in found):
                    raise InputError(f"{name}= is given twice", self.here())
                self.cursor += 2
            found.append(Argument(name, self.nested(self.expression)))
            if not self.accept(",") and self.next.text != closing:
                raise self.unexpected(f"',' or '{closing}'")
        return tuple(found)
