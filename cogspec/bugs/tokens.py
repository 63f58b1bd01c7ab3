"""The words of a BUGS model or of its data, with their places."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cogspec.errors import InputError, Position, shortened

MOST_BRACKETS = 40

_TOKEN = re.compile(
    r"""(?:[\s\ufeff\x1a]|\#[^\n]*|/\*.*?\*/)*+
        (?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
          |(?P<name>(?:[^\W\d_]|\.)[\w.]*)
          |(?P<quoted>"[^"\n]*"|'[^'\n]*'|`[^`\n]*`)
          |(?P<symbol><-|<=|>=|==|!=|&&|\|\||\*\*|%[*/]?%|.)
          |(?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Tokens:
    """A cursor over a text. `next` is the token that `take` will return."""

    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = re.sub(r"\r\n?", "\n", text), file
        self.lines = self.text.split("\n")
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self._depth = 0
        self.move_to(0)

    def move_to(self, offset: int) -> None:
        self.offset = offset
        self.next = self._token_at(offset)

    def _token_at(self, offset: int) -> Token:
        found = _TOKEN.match(self.text, offset)
        assert found and found.lastgroup
        return Token(found.lastgroup, found[found.lastgroup], found.start(found.lastgroup))

    @property
    def after_next(self) -> Token:
        return self._token_at(self.next.start + len(self.next.text))

    def take(self) -> Token:
        token = self.next
        self.move_to(token.start + len(token.text))
        return token

    def accept(self, *texts: str) -> bool:
        if found := self.next.text in texts:
            self.take()
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(text)

    def name(self, what: str = "a name") -> str:
        if self.next.kind != "name":
            raise self.unexpected(what)
        return self.take().text

    def separated[Item](self, item: Callable[[], Item], closing: str) -> list[Item]:
        """Items with commas between them, up to and including the closing bracket."""
        with self.nested():
            items = [item()]
            while self.accept(","):
                items.append(item())
        if not self.accept(closing):
            raise self.unexpected(f"a comma or {closing}")
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MOST_BRACKETS:
            raise InputError(f"this is nested more than {MOST_BRACKETS} deep", self.position())
        yield
        self._depth -= 1

    def position(self, offset: int | None = None) -> Position:
        offset = self.next.start if offset is None else offset
        line = bisect_right(self._line_starts, offset)
        return Position(self.file, line, offset - self._line_starts[line - 1] + 1, self.lines[line - 1])

    def unexpected(self, wanted: str, hint: str | None = None) -> InputError:
        found = "the file ends" if self.next.kind == "end" else f"found '{shortened(self.next.text)}'"
        return InputError(f"expected {wanted}, but {found}", self.position(), hint=hint)
