"""Data as R dumps them, as WinBUGS lists or tabulates them, or in JSON. NaN stands for a missing value."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from cogspec.bugs.frames import MOST_CELLS, MOST_DIMENSIONS, Arrays, new_array
from cogspec.bugs.tokens import Tokens
from cogspec.errors import InputError, Position, blame, shortened
from cogspec.ir.primitives import Array

_WORDS = {"TRUE": 1.0, "FALSE": 0.0, **dict.fromkeys(["NA", "NaN", "NA_real_", "NA_integer_"], math.nan)}
_NUMERAL = r"\s*+(?:NA|-?[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]{1,2})?L?)\s*+"
_PLAIN_NUMBERS = re.compile(rf"({_NUMERAL}(?:,{_NUMERAL})*+)\)")
_FORMATS = "data are an R dump (n <- 10), a WinBUGS list(n = 10) or table (x[] y[] ... END), or JSON"


@dataclass
class Data:
    arrays: Arrays = field(default_factory=dict)
    texts: set[str] = field(default_factory=set)
    """Variables that do not hold numbers. They matter only if the model reads them."""
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, value: Array | None) -> None:
        if name in self.arrays or name in self.texts:
            raise InputError(f"the data give {shortened(name)} twice")
        if value is None:
            self.texts.add(name)
        elif np.isinf(value).any():
            raise InputError(f"{shortened(name)} holds an infinite value")
        else:
            self.arrays[name] = value

    def add_mapping(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self.add(str(name), _from_nested_lists(value, str(name)))

    def add_text(self, text: str, file: str) -> None:
        tokens = Tokens(text, file)
        if tokens.next.kind == "end":
            raise InputError(f"{file} holds no data", hint=_FORMATS)
        if tokens.next.text == "{":
            self._add_json(tokens)
            return
        reader = _Reader(tokens)
        while tokens.next.kind != "end":
            with blame(tokens.position()):
                for name, value in reader.entries():
                    self.add(name, value)
            tokens.accept(";")
        self.notes += reader.notes

    def _add_json(self, tokens: Tokens) -> None:
        with blame(tokens.position()):
            try:
                pairs = json.loads(tokens.text.lstrip("\ufeff"), object_pairs_hook=tuple, parse_int=float)
            except json.JSONDecodeError as error:
                place = Position(tokens.file, error.lineno, error.colno, tokens.lines[error.lineno - 1])
                raise InputError(f"this is not valid JSON: {error.msg}", place) from None
            except RecursionError:
                raise InputError("this JSON is nested too deeply") from None
            for name, value in pairs:
                self.add_mapping({name: value})


def _from_nested_lists(value: Any, name: str, depth: int = 0) -> Array | None:
    """Rows of unequal length are padded with missing values, as a ragged array is in BUGS."""
    try:
        return np.array(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        if isinstance(value, str) and value in _WORDS:
            return np.array(_WORDS[value])
        if not isinstance(value, list | tuple | np.ndarray) or depth == MOST_DIMENSIONS:
            return None
    rows = [row for item in value if (row := _from_nested_lists(item, name, depth + 1)) is not None]
    if len(rows) < len(value):
        return None
    if len({row.ndim for row in rows}) > 1:
        raise InputError(f"{shortened(name)} mixes numbers and lists of different depths")
    padded = new_array((len(rows), *np.max([row.shape for row in rows], axis=0).tolist()))
    for number, row in enumerate(rows):
        padded[number, ...][tuple(map(slice, row.shape))] = row
    return padded


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.notes: dict[str, None] = {}
        self.container = "dump"

    def entries(self) -> Iterator[tuple[str, Array | None]]:
        tokens, self.container = self.tokens, "dump"
        if tokens.after_next.text == "[":
            yield from self.table()
            return
        if (tokens.next.text, tokens.after_next.text) == ("list", "("):
            self.container = "WinBUGS list"
        else:
            name = self.key()
            if not tokens.accept("<-", "="):
                raise tokens.unexpected("<-", _FORMATS)
            if tokens.next.text != "list":
                yield name, self.value()
                return
            self.container = "R list"
        tokens.take()
        tokens.expect("(")
        for name, value in self.arguments():
            if not name:
                raise InputError("every entry of the list needs a name, as in list(n = 10)")
            yield name, value

    def key(self) -> str:
        if self.tokens.next.kind not in ("name", "quoted"):
            raise self.tokens.unexpected("the name of a variable", _FORMATS)
        return self.tokens.take().text.strip("\"'`")

    def arguments(self) -> list[tuple[str, Array | None]]:
        def argument() -> tuple[str, Array | None]:
            if self.tokens.after_next.text != "=":
                return "", self.value()
            name = self.key()
            self.tokens.take()
            return name, self.value()

        return [] if self.tokens.accept(")") else self.tokens.separated(argument, ")")

    def number(self) -> float:
        tokens = self.tokens
        sign = -1 if tokens.next.text == "-" else 1
        tokens.accept("-", "+")
        if tokens.next.kind != "number" and tokens.next.text not in _WORDS:
            raise tokens.unexpected("a number or NA")
        text = tokens.take().text
        return sign * (_WORDS[text] if text in _WORDS else float(text.removesuffix("L")))

    def value(self) -> Array | None:
        tokens = self.tokens
        if tokens.next.kind == "quoted" or tokens.next.text == "NULL":
            tokens.take()
            return None
        if tokens.next.kind == "name" and tokens.after_next.text == "(":
            return self.function()
        first = self.number()
        if not tokens.accept(":"):
            return np.array(first)
        if not abs((last := self.number()) - first) < MOST_CELLS:
            raise InputError("this range is too long, or has a missing end", tokens.position())
        return first + math.copysign(1, last - first) * np.arange(int(abs(last - first)) + 1)

    def function(self) -> Array | None:
        tokens, position = self.tokens, self.tokens.position()
        name = tokens.take().text
        tokens.take()
        if name == "c" and (plain := _PLAIN_NUMBERS.match(tokens.text, tokens.offset)):
            # Most of a large file is such a list, and reading it token by token would take seconds.
            tokens.move_to(plain.end())
            return np.array(list(map(float, plain[1].replace("L", "").replace("NA", "nan").split(","))))
        arguments = self.arguments()
        values = [value for _, value in arguments if value is not None]
        if name == "list" or (name == "c" and len(values) < len(arguments)):
            return None
        if name == "c":
            return np.concatenate([np.zeros(0), *(value.ravel(order="F") for value in values)])
        if name in ("as.integer", "as.numeric", "as.double") and len(values) == len(arguments) == 1:
            return np.trunc(values[0]) if name == "as.integer" else values[0]
        if name in ("integer", "numeric") and [value.tolist() for value in values] == [0]:
            return np.zeros(0)
        if name == "structure" and arguments:
            with blame(position):
                return self.structure(arguments)
        raise InputError(f"data cannot call {shortened(name)}()", position, hint="write them from R with dump()")

    def structure(self, arguments: list[tuple[str, Array | None]]) -> Array | None:
        named = dict(arguments)
        values, sizes = named.get(".Data", named.get("")), named.get(".Dim", named.get("dim"))
        if values is None or sizes is None:
            return values
        if not (np.all(sizes >= 1) and np.all(sizes <= values.size) and np.all(sizes % 1 == 0)):
            raise InputError(f"its dimensions do not suit its {values.size:,} values")
        shape = new_array(sizes.ravel().astype(int).tolist()).shape
        if math.prod(shape) != values.size:
            raise InputError(f"it has {values.size:,} values, and its dimensions need {math.prod(shape):,}")
        is_by_row = ".Data" in named and self.container != "dump"
        if len(shape) > 1:
            if is_by_row and self.container == "R list":
                message = "WinBUGS fills this array row by row and R column by column, and it could be meant for either"
                raise InputError(message, hint="for WinBUGS, start the file at list(; for R, write it with dump()")
            order = "row by row, as WinBUGS does" if is_by_row else "column by column, as R and JAGS do"
            self.notes[f"Arrays in the data were filled {order}."] = None
        return values.ravel(order="F").reshape(shape, order="C" if is_by_row else "F")

    def table(self) -> Iterator[tuple[str, Array]]:
        """WinBUGS's rectangular format, whose columns have headers such as `x[]` and `y[,2]`."""
        tokens, headers, numbers = self.tokens, [], []
        while tokens.after_next.text == "[":
            name, place = self.key(), []
            tokens.take()
            while tokens.accept(","):
                place.append(self.number())
            tokens.expect("]")
            headers.append((name, tuple(place)))
        while not tokens.accept("END") and tokens.next.kind != "end":
            numbers.append((tokens.position().line, self.number()))
        width = len(headers)
        for line, count in Counter(line for line, _ in numbers).items():
            if count != width:
                where = Position(tokens.file, line, 1, tokens.lines[line - 1])
                raise InputError(f"this row does not have the table's {width} values", where)
        rows = np.array([number for _, number in numbers]).reshape(-1, width)
        for name in dict.fromkeys(name for name, _ in headers):
            own = sorted((place, column) for column, (other, place) in enumerate(headers) if other == name)
            shape = [int(size) if 1 <= size <= width else 0 for size in own[-1][0]]
            places = [place for place, _ in own]
            if math.prod(shape) != len(own) or places != list(product(*(range(1, size + 1) for size in shape))):
                raise InputError(f"the table needs each column of {shortened(name)} exactly once")
            yield name, rows[:, [column for _, column in own]].reshape(new_array([len(rows), *shape]).shape)
