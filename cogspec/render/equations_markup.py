"""The subset of LaTeX mathematics that diagrams use. What parses here only prints, so it is safe to hand to TeX."""

import re
from dataclasses import dataclass

from cogspec.render.escape import GREEK, LATEX_ESCAPES

RELATIONS = {"=": "=", "<": "<", ">": ">", ":": ":", r"\le": "≤", r"\ge": "≥", r"\ne": "≠", r"\sim": "∼", r"\in": "∈"}
RELATIONS |= {r"\leq": "≤", r"\geq": "≥", r"\neq": "≠", r"\leftarrow": "←", r"\to": "→", r"\mid": "|"}
OPERATORS = {"+": "+", "-": "−", "*": "∗", r"\ast": "∗", r"\times": "×", r"\cdot": "·", r"\pm": "±", r"\star": "⋆"}
OPENING = {"(": "(", "[": "[", r"\{": "{", r"\lfloor": "⌊", r"\lvert": "|"}
CLOSING = {")": ")", "]": "]", r"\}": "}", r"\rfloor": "⌋", r"\rvert": "|", "!": "!", "?": "?"}
ORDINARY = {r"\infty": "∞", r"\prime": "′", r"\ell": "ℓ", r"\partial": "∂", r"\dagger": "†", r"\circ": "∘"}
ORDINARY |= {r"\bullet": "•", r"\top": "⊤", r"\sum": "∑", r"\prod": "∏", r"\cdots": "⋯", r"\ldots": "…"}
ORDINARY |= {c: c for c in ".,;/|"} | {f"\\{c}": c for c in "#$%&_"} | {f"\\{k}": v for k, v in GREEK.items()}
SYMBOLS = RELATIONS | OPERATORS | OPENING | CLOSING | ORDINARY
SPACES = {r"\,": 3 / 18, r"\;": 5 / 18, r"\!": -3 / 18, "\\ ": 1 / 3, r"\quad": 1.0}
FUNCTIONS = (r"\exp", r"\log", r"\ln", r"\sin", r"\cos", r"\tanh", r"\arctan", r"\min", r"\max")
ACCENTS = {r"\hat": "ˆ", r"\tilde": "˜", r"\bar": "¯", r"\dot": "˙", r"\widehat": "ˆ", r"\widetilde": "˜"}
MATH_FONTS = {r"\mathrm": "roman", r"\mathit": "italic", r"\mathbf": "bold", r"\mathcal": "script"}
MATH_FONTS |= {r"\mathsf": "sans", r"\operatorname": "roman"}
TEXT_FONTS = {r"\text": "roman", r"\textrm": "roman", r"\textit": "italic", r"\textbf": "bold"}
_ARGUMENT_COUNTS = dict.fromkeys((*ACCENTS, *MATH_FONTS, r"\sqrt", r"\overline", r"\boldsymbol"), 1) | {r"\frac": 2}

_TOKEN = re.compile(r" *(\\(?:begin|end)\{[a-z]+\}|\\[a-zA-Z]+|\\.|.|$)")
_UNESCAPED = {escaped: character for character, escaped in LATEX_ESCAPES.items()}
_TEXT_PIECE = re.compile("|".join([*map(re.escape, _UNESCAPED), r"[^\\{}#$%&_^~]"]))
_ENDS = ("", "}", "&", "\\\\", r"\right", r"\end{cases}", r"\end{aligned}")


class UnsupportedMarkup(ValueError):
    pass


@dataclass(frozen=True)
class Words:
    font: str
    text: str


@dataclass(frozen=True)
class Command:
    name: str
    arguments: tuple["Markup", ...]


@dataclass(frozen=True)
class Scripted:
    base: "Markup"
    below: "Markup | None"
    above: "Markup | None"
    below_span: tuple[int, int] | None
    """Where the subscript, with its `_`, stands in the source."""


@dataclass(frozen=True)
class Fenced:
    opening: str
    inside: "Markup"
    closing: str


@dataclass(frozen=True)
class Table:
    is_cases: bool
    rows: tuple[tuple[list["Markup"], ...], ...]


type Markup = str | list[Markup] | Words | Command | Scripted | Fenced | Table
"""A string is one token, and a list is a group."""


def parse_markup(source: str) -> list[Markup]:
    reader = _Reader(source)
    items = reader.sequence()
    reader.expect("")
    return items


class _Reader:
    def __init__(self, source: str) -> None:
        if not source.isprintable():
            raise UnsupportedMarkup(source)
        self.source, self.cursor = source, 0

    def peek(self) -> str:
        found = _TOKEN.match(self.source, self.cursor)
        return found[1] if found else ""

    def take(self) -> str:
        token = self.peek()
        self.cursor = self.source.index(token, self.cursor) + len(token)
        return token

    def expect(self, *tokens: str) -> str:
        if (token := self.take()) not in tokens:
            raise UnsupportedMarkup(token)
        return token

    def sequence(self) -> list[Markup]:
        items = []
        while self.peek() not in _ENDS:
            items.append(self.with_scripts([] if self.peek() in "^_" else self.atom()))
        return items

    def with_scripts(self, base: Markup) -> Markup:
        below: Markup | None = None
        above: Markup | None = None
        span = None
        while (token := self.peek()) in ("_", "^", "'"):
            start = self.cursor
            self.take()
            if (below if token == "_" else above) is not None:
                raise UnsupportedMarkup(token)
            if token == "_":
                below, span = self.argument(), (start, self.cursor)
            elif token == "^":
                above = self.argument()
            else:
                while self.source.startswith("'", self.cursor):
                    self.cursor += 1
                above = [r"\prime"] * self.source.count("'", start, self.cursor)
        return base if below is None and above is None else Scripted(base, below, above, span)

    def argument(self, is_script: bool = True) -> Markup:
        """TeX takes one token unless it is in braces, though a font command may follow `_` or `^`."""
        is_font = self.peek() in (r"\text", r"\mathrm", r"\mathit", r"\mathbf")
        is_plain = self.peek() not in (*SPACES, *FUNCTIONS, r"\sum", r"\prod", r"\ne", r"\neq", r"\cdots", r"\ldots")
        atom = self.atom()
        if not (is_plain and isinstance(atom, str | list) or is_font and is_script):
            raise UnsupportedMarkup(self.source)
        return atom

    def atom(self) -> Markup:
        token = self.take()
        if token in SYMBOLS or token in SPACES or token in FUNCTIONS or (token.isascii() and token.isalnum()):
            return token
        if token == "{":
            items = self.sequence()
            self.expect("}")
            return items
        if token in TEXT_FONTS:
            return Words(TEXT_FONTS[token], self.text())
        if token in _ARGUMENT_COUNTS and self.peek() not in ("[", "*"):
            return Command(token, tuple(self.argument(is_script=False) for _ in range(_ARGUMENT_COUNTS[token])))
        if token == r"\left":
            opening, inside = self.expect(*OPENING), self.sequence()
            self.expect(r"\right")
            return Fenced(SYMBOLS[opening], inside, SYMBOLS[self.expect(")", "]", r"\}", r"\rfloor", r"\rvert")])
        if token in (r"\begin{cases}", r"\begin{aligned}"):
            return self.table(token.replace("begin", "end"))
        raise UnsupportedMarkup(token)

    def text(self) -> str:
        self.expect("{")
        characters = []
        while piece := _TEXT_PIECE.match(self.source, self.cursor):
            characters.append(_UNESCAPED.get(piece[0], piece[0]))
            self.cursor = piece.end()
        self.expect("}")
        return "".join(characters)

    def table(self, end: str) -> Table:
        rows = [[self.sequence()]]
        while (token := self.expect("&", "\\\\", end)) != end:
            if token != "&":
                rows.append([])
            rows[-1].append(self.sequence())
        return Table("cases" in end, tuple(map(tuple, rows)))
