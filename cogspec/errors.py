"""Mistakes in a user's spec, data or request, and where they stand."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

_EXCERPT_WIDTH = 100
_MOST_SHOWN = 20


@dataclass(frozen=True)
class Position:
    """A place in a text file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    line_text: str = ""

    def shifted(self, characters: int) -> "Position":
        """The place further along the line, or this one if a folded expression has left the line."""
        column = self.column + characters
        return replace(self, column=column) if column <= len(self.line_text) + 1 else self

    def excerpt(self) -> str:
        start = max(0, self.column - _EXCERPT_WIDTH + 20)
        shown = "".join(c if c.isprintable() else " " for c in self.line_text[start : start + _EXCERPT_WIDTH])
        return f"    {shown}\n    {' ' * (self.column - 1 - start)}^"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Problem:
    message: str
    position: Position | None = None
    node: str | None = None
    hint: str | None = None

    def describe(self, severity: str = "error") -> str:
        place = f"{self.position}: " if self.position else ""
        subject = f"node {self.node}: " if self.node else ""
        lines = [f"{place}{severity}: {subject}{self.message}"]
        if self.position and self.position.line_text.strip():
            lines.append(self.position.excerpt())
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class InputError(Exception):
    """One or more mistakes that the user can mend. The command line exits with status 2."""

    def __init__(
        self, message: str, position: Position | None = None, *, node: str | None = None, hint: str | None = None
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(message, position, node, hint)]

    def __str__(self) -> str:
        lines = [problem.describe() for problem in self.problems[:_MOST_SHOWN]]
        if len(self.problems) > _MOST_SHOWN:
            lines.append(f"... and {len(self.problems) - _MOST_SHOWN} more errors")
        return "\n".join(lines)


@contextmanager
def blame(position: Position | None, node: str | None = None) -> Iterator[None]:
    """Give a place and a node to the errors raised inside that have none of their own."""
    try:
        yield
    except InputError as error:
        error.problems = [replace(p, position=p.position or position, node=p.node or node) for p in error.problems]
        raise


class Mistakes:
    """Collects independent errors so that one run reports them all."""

    def __init__(self) -> None:
        self._problems: list[Problem] = []

    def add(self, error: InputError) -> None:
        self._problems += [problem for problem in error.problems if problem not in self._problems]

    @contextmanager
    def collect(self, position: Position | None = None, node: str | None = None) -> Iterator[None]:
        try:
            with blame(position, node):
                yield
        except InputError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self._problems:
            error = InputError(self._problems[0].message)
            error.problems = sorted(self._problems, key=lambda p: p.position.line if p.position else 0)
            raise error


def suggest(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the nearest known spelling, if one is near."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold()[:200], spellings, n=1, cutoff=0.7)
    return f"did you mean {spellings[near[0]]}?" if near else None


def listing(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
