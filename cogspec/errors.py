"""Mistakes in a user's spec, data or request, and where they stand."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice

_EXCERPT_WIDTH = 100
_LONGEST_LINE = 600
_MOST_SHOWN = 20
_MOST_COMPARED = 5_000


@dataclass(frozen=True)
class Position:
    """A place in a text file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    line_text: str = ""
    later_lines: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The other lines of a value that starts here and is folded over several."""

    def visible_characters(self) -> Iterator[tuple[int, int]]:
        """(lines further down, column) of each character from here on that is not a space."""
        for down, text in enumerate((self.line_text, *self.later_lines)):
            for index in range(0 if down else self.column - 1, len(text)):
                if not text[index].isspace():
                    yield down, index + 1

    def moved(self, down: int, column: int) -> "Position":
        return Position(self.file, self.line + down, column, self.later_lines[down - 1] if down else self.line_text)

    def excerpt(self) -> str:
        start = max(0, self.column - _EXCERPT_WIDTH + 20)
        shown = shortened(self.line_text[start:], _EXCERPT_WIDTH)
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
        lines = [shortened(f"{place}{severity}: {subject}{self.message}", _LONGEST_LINE)]
        if self.position and self.position.line_text.strip():
            lines.append(self.position.excerpt())
        if self.hint:
            lines.append(shortened(f"  hint: {self.hint}", _LONGEST_LINE))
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
            lines.append(f"... and more errors, after these {_MOST_SHOWN}")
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
        self._problems: dict[Problem, None] = {}

    def add(self, error: InputError) -> None:
        """Raises once there are more than a message shows, so that a hopeless file is refused quickly."""
        self._problems |= dict.fromkeys(error.problems)
        if len(self._problems) > _MOST_SHOWN:
            self.raise_any()

    @contextmanager
    def collect(self, position: Position | None = None, node: str | None = None) -> Iterator[None]:
        try:
            with blame(position, node):
                yield
        except InputError as error:
            self.add(error)

    def raise_any(self) -> None:
        if self._problems:
            problems = sorted(self._problems, key=_reading_order)
            error = InputError(problems[0].message)
            error.problems = problems
            raise error from None


def _reading_order(problem: Problem) -> tuple[str, int, int]:
    place = problem.position
    return (place.file, place.line, place.column) if place else ("", 0, 0)


def each[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but the error holds the mistakes of all the items."""
    mistakes, results = Mistakes(), []
    for item in items:
        with mistakes.collect():
            results.append(function(item))
    mistakes.raise_any()
    return results


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known spelling that is nearest, if one is near."""
    spellings = {candidate.casefold(): candidate for candidate in islice(known, _MOST_COMPARED)}
    near = difflib.get_close_matches(name.casefold()[:200], spellings, n=1, cutoff=0.7)
    return spellings[near[0]] if near else None


def suggest(name: str, known: Iterable[str]) -> str | None:
    return f"did you mean {near}?" if (near := nearest(name, known)) else None


def shortened(text: str, most: int = 60) -> str:
    """A user's text, fit to show on one line of a terminal."""
    shown = "".join(character if character.isprintable() else " " for character in text[:most])
    return shown + "..." * (len(text) > most)


def listing(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
