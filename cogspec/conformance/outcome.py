"""What a check is, and how it fails."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cogspec.inference.backend import describe_failure

type Checks = Iterator[tuple[str, Callable[[], None]]]


class Breach(Exception):
    """The backend ran, and broke the contract."""


@dataclass(frozen=True)
class Outcome:
    name: str
    error: BaseException | None

    def __str__(self) -> str:
        if self.error is None:
            return f"ok      {self.name}"
        reason = self.error if isinstance(self.error, Breach) else describe_failure(self.error)
        return f"FAILED  {self.name}: {reason}"


def attempt(name: str, check: Callable[[], object]) -> Outcome:
    try:
        with np.errstate(all="ignore"):
            check()
    except (Exception, SystemExit) as error:
        return Outcome(name, error)
    return Outcome(name, None)


def require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Breach(otherwise)


def require_close(what: str, actual: Any, expected: Any, relative: float = 1e-9, absolute: Any = 1e-300) -> None:
    actual, expected = np.asarray(actual), np.asarray(expected)
    require(actual.shape == expected.shape, f"{what} has the shape {actual.shape}, not {expected.shape}")
    if (wrong := np.flatnonzero(~np.isclose(actual, expected, relative, absolute, equal_nan=True))).size:
        raise Breach(f"{what} is {actual.flat[wrong[0]]:.12g}, not {expected.flat[wrong[0]]:.12g}")


def require_no_compile(use: Callable[[float], object], most_seconds: float) -> None:
    """`use` runs with a tuning that it has not seen. Processor time tells, since a busy machine does not stretch it."""
    spent = []
    for novelty in (0.11, 0.23, 0.37):
        began = time.process_time()
        use(novelty)
        spent.append(time.process_time() - began)
        if spent[-1] < most_seconds:
            return
    raise Breach(f"each new tuning takes {min(spent):.2f} s, so it seems to compile again")
