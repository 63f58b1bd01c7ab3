"""Prints operations as expressions that a person can read: nested, with few temporaries and with named data."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from cogspec.exporting.names import Names
from cogspec.exporting.tidy import FUNCTIONS, Tidier
from cogspec.ir.core import Op, ancestry, fingerprint, variable
from cogspec.ir.primitives import Array
from cogspec.ir.printer import Printer
from cogspec.ir.ranges import ANYTHING

_WORDS = {
    "row": "{0}[{1}]",
    "square": "{0} ** 2",
    **{name: f"{name}({', '.join(['{}'] * len(own[2]))})" for name, own in FUNCTIONS.items()},
}
_WIDTH, _STATEMENT_WIDTH = 88, 110
_SHORT = 24
"""An expression this short is repeated and not named."""


class DataFile:
    """The arrays that a script reads, under the names that `known` has for them where it has any."""

    def __init__(self, known: Mapping[object, str]) -> None:
        self.arrays: dict[str, Array] = {}
        self._known, self._names, self._placed = known, Names(), dict[object, str]()

    def name(self, values: Array, node: str) -> str:
        if (key := fingerprint(values)) not in self._placed:
            stem = f"{node}_{'index' if values.dtype.kind == 'i' else 'mask' if values.dtype == bool else 'constant'}"
            self._placed[key] = (
                self._names.claim(self._known[key]) if key in self._known else self._names.numbered(stem)
            )
            self.arrays[self._placed[key]] = values
        return self._placed[key]


class Writer(Printer):
    """Writes tidied operations. `roots` are all that will be asked for, and temporaries are named after `node`."""

    def __init__(self, vocabulary: Mapping[str, str], roots: Iterable[Op], identifiers: Names, file: DataFile) -> None:
        super().__init__({**vocabulary, **_WORDS})
        self.identifiers, self.file, self.node = identifiers, file, "term"
        self._uses = Counter(roots)
        self._uses.update([arg for op in ancestry(list(self._uses)) for arg in op.args])

    def operand(self, op: Op) -> str:
        if op.is_const:
            return self.array(op.value) if op.shape else f"({op.value.item()!r})"
        return f"({self.names[op]})"

    def array(self, values: Array) -> str:
        return f"data.{self.file.name(values, self.node)}"

    def take(self, op: Op, source: str) -> str:
        index = self.array(op.attrs[0])
        return f"{source}[{index}]" if len(op.args[0].shape) == 1 else self.word("take", source, index)

    def scan(self, op: Op, operands: list[str]) -> str:
        loop = op.attrs[1]
        name = self.identifiers.claim(f"{self.node}_step")
        given = {loop.carried: "carried"} | dict.fromkeys(loop.stepped, "row") | dict.fromkeys(loop.fixed, "fixed")
        parameters = {own: self.identifiers.numbered(stem) for own, stem in given.items()}
        self.lines += self.function(name, parameters, loop.body, Tidier())
        stepped, fixed = (", ".join(own) for own in (operands[: len(loop.stepped)], operands[len(loop.stepped) :]))
        return self.word("scan", name, f"[{stepped}]", f"[{fixed}]", op.shape)

    def function(self, name: str, parameters: Mapping[Op, str], body: Op, tidy: Tidier, about: str = "") -> list[str]:
        """A function of the variables in `parameters`, which arrive and return in their full shapes."""
        result = tidy.shaped(tidy(body), body.shape)
        inner = Writer(self.vocabulary, [result], Names() if about else self.identifiers, self.file)
        inner.node = "term" if about else self.node
        for own, word in parameters.items():
            inner.names[tidy(own)] = word if tidy(own).shape == own.shape else self.word("reshape", word, ())
        lines = [*inner.lines_for([result], lambda words: f"return {words[0]}")]
        opening = [f"def {name}({', '.join(parameters.values())}):", *[f'    """{about}"""'] * bool(about)]
        return [*opening, *(f"    {line}" for line in lines)]

    def helper(self, name: str) -> str:
        """The definition of one of `FUNCTIONS`, printed from the operations that cogspec itself uses."""
        build, _, paths, about = FUNCTIONS[name]
        parameters = {variable(word, (2, 2), ANYTHING): word for word in "xy"[: len(paths)]}
        return "\n".join(self.function(name, parameters, build(*parameters), Tidier(but=name), about))

    def lines_for(self, ops: Sequence[Op], line: Callable[[list[str]], str], naming: Op | None = None) -> list[str]:
        """The line that uses the operations, after the temporaries that it needs. It may give one of them a name."""
        for op in ancestry(ops, lambda op: () if op in self.names else op.args):
            if op not in self.names and not op.is_const:
                self.define(op)
                if op is not naming and (op.name == "scan" or (self._uses[op] > 1 and self._is_long(op))):
                    self._name(op)
        text = self._fitted(ops, lambda: line(list(map(self.operand, ops))), _STATEMENT_WIDTH)
        lines, self.lines = [*self.lines, text], []
        return lines

    def define(self, op: Op) -> None:
        if op.name == "scan":  # printing one writes its function, so it has a single try
            for operand in filter(self._is_long, op.args):
                self._name(operand)
        self.names[op] = self._fitted(op.args, partial(self.expression, op), _WIDTH)

    def _is_long(self, op: Op) -> bool:
        return len(text := self.names.get(op, "")) > _SHORT and not text.isidentifier()

    def _fitted(self, operands: Sequence[Op], source: Callable[[], str], width: int) -> str:
        """Names the longest operands until the source fits. Parsing it drops the needless brackets."""
        while len(text := ast.unparse(ast.parse(source()))) > width and (long := list(filter(self._is_long, operands))):
            self._name(max(long, key=lambda op: len(self.names[op])))
        return text

    def _name(self, op: Op) -> None:
        name = self.identifiers.numbered(self.node)
        self.lines.append(f"{name} = {self.names[op]}")
        self.names[op] = name
