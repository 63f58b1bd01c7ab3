"""The LaTeX symbols of nodes and of plates' indices."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, count

from cogspec.model.graph import Graph
from cogspec.render.equations_markup import Scripted, UnsupportedMarkup, parse_markup
from cogspec.render.escape import GREEK, latex_text, printable

_LONGEST_LABEL = 120
_COMMANDS = {letter: f"\\{name}" for name, letter in GREEK.items()}
_ONE_LETTER = re.compile(r"(\\[a-zA-Z]+|[a-zA-Z])'*|\{\\bullet\}")


@dataclass(frozen=True)
class Symbol:
    stem: str
    subscript: str = ""

    def indexed(self, indices: Iterable[str] = ()) -> str:
        below = ",".join(filter(None, [self.subscript, join_indices(indices)]))
        return f"{self.stem}_{{{below}}}" if below else self.stem


class Symbols:
    """What stands for each node and plate of a model."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        entries = graph.spec.document.nodes
        labels = {name: entry.label for name, entry in entries.items() if entry.label and entry.label.strip()}
        self.nodes = {
            name: label_symbol(labels[name]) if name in labels else name_symbol(name, bool(node.plates))
            for name, node in graph.nodes.items()
        }
        uses = Counter(self.nodes.values())
        for name, symbol in self.nodes.items():
            if uses[symbol] > 1 and name not in labels and len(name) > 1:
                self.nodes[name] = Symbol(_italic(name))
        self.indices = self._choose_indices()

    def _choose_indices(self) -> dict[str, str]:
        entries = self.graph.spec.document.plates
        given = {name: _index(entry.index) for name, entry in entries.items() if entry.index}
        taken = {*given.values(), *(symbol.indexed() for symbol in self.nodes.values())}
        letters = chain("ijklmnpqrstuvw", (f"i_{{{number}}}" for number in count(1)))
        free = (letter for letter in letters if letter not in taken)
        return {name: given.get(name) or next(free) for name in self.graph.plates}

    def axes(self, name: str) -> list[str]:
        """The plates of a node's subscripts: as listed, each after those that it is nested in."""
        plates = self.graph.plates
        return list(dict.fromkeys(p for own in self.graph.nodes[name].plates for p in (*plates[own].ancestors, own)))

    def node(self, name: str, indices: Mapping[str, str] | None = None) -> str:
        return self.nodes[name].indexed((indices or self.indices)[plate] for plate in self.axes(name))


def join_indices(indices: Iterable[str]) -> str:
    """Single letters stand side by side, and anything longer needs commas."""
    parts = list(indices)
    if not all(map(_ONE_LETTER.fullmatch, parts)):
        return ",".join(parts)
    return "".join(part + " " * (part[0] == "\\") for part in parts).strip()


def upright(text: str) -> str:
    return rf"\text{{{latex_text(text)}}}"


def name_symbol(name: str, has_indices: bool = False) -> Symbol:
    """`mu_alpha` is a Greek letter with a qualifier, which moves up when indices need the place below."""
    found = re.fullmatch(r"([^\W\d_]+)(?:_(\w+)|([0-9]+))?", name)
    if not found or not (stem := _letter(found[1])):
        return Symbol(_italic(name))
    if not (rest := found[2] or found[3]):
        return Symbol(stem)
    qualifier = ",".join(_letter(word) or upright(word) for word in rest.split("_"))
    return Symbol(f"{stem}^{{{qualifier}}}") if has_indices and not rest.isdigit() else Symbol(stem, qualifier)


def label_symbol(label: str) -> Symbol:
    """A label as mathematics if it keeps to the supported subset, and otherwise as the text that was typed."""
    source = printable(label).strip()
    if len(source) > 2 and source[0] == source[-1] == "$":
        source = source[1:-1]
    source = "".join(f"{{{_COMMANDS[c]}}}" if c in _COMMANDS else c for c in source)
    # A script needs a base, and a bracket or a star would be read as an option of the line break before it.
    source = "{}" * source.lstrip().startswith(tuple("_^[*")) + source
    try:
        items = parse_markup(source) if len(source) <= _LONGEST_LABEL and r"\begin" not in source else []
    except UnsupportedMarkup:
        items = []
    if not items:
        return Symbol(upright(label))
    if isinstance(last := items[-1], Scripted) and last.below_span:
        start, end = last.below_span
        below = source[start:end].strip()[1:].strip()
        return Symbol(source[:start] + source[end:], below[1:-1] if below[0] == "{" else below)
    return Symbol(source)


def _index(text: str) -> str:
    if letter := _letter(text):
        return letter
    return _italic(text) if text.isalpha() else f"{{{label_symbol(text).indexed()}}}"


def _letter(word: str) -> str | None:
    if word in GREEK:
        return f"\\{word}"
    return word if len(word) == 1 and word.isascii() and word.isalnum() else _COMMANDS.get(word)


def _italic(name: str) -> str:
    return rf"\textit{{{latex_text(name)}}}"
