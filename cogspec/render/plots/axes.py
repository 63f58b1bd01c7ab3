"""The range of an axis, and its ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cogspec.ir.primitives import Array

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LARGEST = 1e150
"""Values beyond this are not drawn, so that arithmetic on a range cannot overflow."""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    labels: Sequence[str] | None = None
    """For categories, which stand at 0, 1, 2 and so on. An axis with an empty list has no ticks."""
    is_log: bool = False
    """Whether its positions are the base-10 logarithms of the values."""
    is_whole: bool = False

    @staticmethod
    def of_labels(labels: Sequence[str], title: str = "", downwards: bool = False) -> "Axis":
        ends = (-0.6, len(labels) - 0.4)
        return Axis(ends[downwards], ends[not downwards], title, labels)

    @staticmethod
    def around(*values: Array, title: str = "", is_log: bool = False, is_whole: bool = False) -> "Axis":
        every = np.concatenate([np.ravel(own) for own in values])
        every = every[np.abs(every) < LARGEST]
        low, high = (float(every.min()), float(every.max())) if every.size else (0.0, 1.0)
        margin = max(0.05 * (high - low), 0.5 * is_whole, 1e-9 * abs(low)) if high > low else max(0.5, 0.1 * abs(low))
        return Axis(low - margin, high + margin, title, None, is_log, is_whole)

    def share(self, values: Array | float) -> Array:
        """From 0 at the low end to 1 at the high end, and not far beyond either."""
        with np.errstate(all="ignore"):
            return np.clip((np.asarray(values, dtype=float) - self.low) / (self.high - self.low), -2, 3)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        if self.labels is not None:
            return [(float(place), label) for place, label in enumerate(self.labels)][
                :: max(1, -(-len(self.labels) // most))
            ]
        for allowed in range(most, most + 8):
            if len(found := self._numbered(allowed)) > 1:
                break
        return found

    def _numbered(self, most: int) -> list[tuple[float, str]]:
        if self.is_log and self.high - self.low < 0.8:
            plain = Axis(10**self.low, 10**self.high)._numbered(most)
            return [(math.log10(value), text) for value, text in plain]
        if self.is_log and self.high - self.low < 2.5:
            powers = range(math.floor(self.low), math.ceil(self.high) + 1)
            for multiples in ((1, 2, 5), (1, 3), (1,)):
                places = [power + math.log10(multiple) for power in powers for multiple in multiples]
                if len(places := [place for place in places if self.low <= place <= self.high]) <= most:
                    break
            return [(place, _number(10**place, 3)) for place in places]
        step = _step((self.high - self.low) / most, self.is_whole or self.is_log)
        numbers = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        if self.is_log:
            return [(n * step, _power(round(n * step))) for n in numbers]
        digits = 2 + max(0, math.ceil(math.log10(max(abs(self.low), abs(self.high)) / step)))
        return [(n * step, _number(n * step, digits)) for n in numbers]


def _step(least: float, is_whole: bool) -> float:
    unit = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
    return max(next(unit * multiple for multiple in (1, 2, 5, 10) if unit * multiple >= least), float(is_whole))


def _power(exponent: int) -> str:
    return _number(10.0**exponent, 1) if -3 <= exponent <= 3 else "10" + str(exponent).translate(_SUPERSCRIPTS)


def _number(value: float, digits: int) -> str:
    text = f"{value:z.{digits}g}"
    return (f"{float(text):.0f}" if "e+" in text and abs(value) < 1e6 else text).replace("-", "−", value < 0)
