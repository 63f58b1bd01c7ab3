"""One pair of axes with its marks."""

from dataclasses import dataclass, field

import numpy as np

from cogspec.ir.primitives import Array
from cogspec.render.plots.axes import Axis

INK, GREY, BLUE = "#1a1a1a", "#8a8a8a", "#1f6fb2"
PALETTE = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#6b4c9a", "#8a8a8a")
"""Mostly Okabe and Ito's, which readers with colour blindness can tell apart."""

type Values = Array | list[float] | float

_DOTS_A_LAYER = 100


@dataclass
class Panel:
    """Marks are given in the axes' units. One with a missing coordinate is left out."""

    title: str
    x: Axis
    y: Axis
    width: float
    height: float
    marks: list[str] = field(default_factory=list)

    def pixels(self, x: Values, y: Values) -> tuple[Array, Array]:
        return self.x.share(np.asarray(x)) * self.width, (1 - self.y.share(np.asarray(y))) * self.height

    def line(self, x: Values, y: Values, colour: str, width: float = 1.5, opacity: float = 1, dash: str = "") -> None:
        style = f'stroke-linejoin="round" stroke-dasharray="{dash}"' if dash else 'stroke-linejoin="round"'
        self._stroke(_polyline(*self.pixels(x, y)), colour, width, opacity, style)

    def band(self, x: Array, lower: Values, upper: Values, colour: str, opacity: float) -> None:
        x, lower, upper = np.broadcast_arrays(x, lower, upper)
        self._fill(_polyline(*self.pixels(np.r_[x, x[::-1]], np.r_[upper, lower[::-1]])), colour, opacity)

    def segments(
        self, start: tuple[Values, Values], end: tuple[Values, Values], colour: str, width: float, opacity: float = 1
    ) -> None:
        path = _joined("M{} {}L{} {}", *self.pixels(*start), *self.pixels(*end))
        self._stroke(path, colour, width, opacity)

    def boxes(self, start: tuple[Values, Values], end: tuple[Values, Values], colour: str, opacity: float = 1) -> None:
        (left, bottom), (right, top) = self.pixels(*start), self.pixels(*end)
        self._fill(_joined("M{} {}H{}V{}H{}z", left, bottom, right, top, left), colour, opacity)

    def squares(self, x: Values, y: Values, sides: Array, colour: str, opacity: float) -> None:
        """The sides are in pixels."""
        across, down = self.pixels(x, y)
        sides = np.where(sides > 0.7, sides, np.nan)
        self._fill(
            _joined("M{} {}h{}v{}h{}z", across - sides / 2, down - sides / 2, sides, sides, -sides), colour, opacity
        )

    def dots(self, x: Values, y: Values, colour: str, size: float, opacity: float = 1) -> None:
        across, down = (np.ravel(own) for own in np.broadcast_arrays(*self.pixels(x, y)))
        # Dots in one path do not darken where they overlap, so translucent ones go in several.
        layers = 1 if opacity == 1 else max(1, min(20, across.size // _DOTS_A_LAYER))
        for layer in range(layers):
            path = _joined("M{} {}h0", across[layer::layers], down[layer::layers])
            self._stroke(path, colour, size, opacity, 'stroke-linecap="round"')

    def _stroke(self, path: str, colour: str, width: float, opacity: float, more: str = "") -> None:
        if path:
            style = f'fill="none" stroke="{colour}" stroke-width="{width:.2g}" stroke-opacity="{opacity}" {more}'
            self.marks.append(f'<path d="{path}" {style}/>')

    def _fill(self, path: str, colour: str, opacity: float) -> None:
        if path:
            self.marks.append(f'<path d="{path}" fill="{colour}" fill-opacity="{opacity}"/>')


def _joined(template: str, *columns: Array) -> str:
    rows = np.stack([np.ravel(column) for column in np.broadcast_arrays(*columns)], axis=1)
    return "".join(template.format(*row) for row in rows[~np.isnan(rows).any(axis=1)].round(1).tolist())


def _polyline(x: Array, y: Array) -> str:
    points = _joined("{} {} ", x, y)
    return points and f"M{points}"
