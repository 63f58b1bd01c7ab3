"""A prior and a posterior, from their draws, in one panel."""

from typing import NamedTuple

import numpy as np

from cogspec.ir.primitives import Array
from cogspec.render.plots.axes import LARGEST, Axis
from cogspec.render.plots.figure import Key
from cogspec.render.plots.panel import BLUE, GREY, Panel

KEYS = (Key("prior", GREY, "dashes"), Key("posterior", BLUE, "box", 0.45))

_BINS = 240
_MOST_BARS = 40


class Mark(NamedTuple):
    """A point to keep in view, and the title of the axis that it is on."""

    title: str
    value: float
    height: float


def is_skewed(draws: Array) -> bool:
    """Whether only a logarithmic axis would show their shape."""
    draws = draws[np.abs(draws) < LARGEST]
    return bool(draws.size and draws.min() > 0 and np.quantile(draws, 0.975) > 9 * np.median(draws))


def on_scale(draws: Array, is_log: bool) -> Array:
    with np.errstate(all="ignore"):
        return np.log10(draws) if is_log else draws


def smoothed(draws: Array, low: float, high: float) -> tuple[Array, Array]:
    """A kernel estimate that is reflected at the draws' ends and zero beyond them, since those are often bounds."""
    present = draws[~np.isnan(draws)]
    first, last = max(low, present.min(initial=high)), min(high, present.max(initial=low))
    slack = (high - low) / 100
    first, last = low if first < low + slack else first, high if last > high - slack else last
    if last - first < (high - low) / 20:
        return _reflected(draws, low, high)
    x, heights = _reflected(draws, first, last)
    before, after = [low, first] * bool(first > low), [last, high] * bool(last < high)
    return np.r_[before, x, after], np.r_[np.zeros(len(before)), heights, np.zeros(len(after))]


def _reflected(draws: Array, low: float, high: float) -> tuple[Array, Array]:
    counts, edges = np.histogram(inside := draws[(draws >= low) & (draws <= high)], _BINS, (low, high))
    step = edges[1] - edges[0]
    spread = min(inside.std(), np.ptp(np.quantile(inside, [0.25, 0.75])) / 1.34) if inside.size > 1 else 0
    bandwidth = np.clip(1.06 * spread * max(inside.size, 1) ** -0.2 / step, 0.6, _BINS / 4)
    kernel = np.exp(-0.5 * (np.arange(-_BINS, _BINS + 1) / bandwidth) ** 2)
    heights = np.convolve(np.r_[counts[::-1], counts, counts[::-1]], kernel / kernel.sum(), "valid")
    heights = heights / (max(1, (~np.isnan(draws)).sum()) * step)
    return np.r_[low, edges[1:] - step / 2, high], np.r_[heights[0], heights, heights[-1]]


def window(prior: Array, posterior: Array, marked: float | None) -> tuple[float, float]:
    """The posterior with room round it, or the whole prior if that leaves the posterior legible."""
    every = np.concatenate([prior, posterior])
    every = every[np.abs(every) < LARGEST]
    low, high = np.quantile(posterior, [0.002, 0.998])
    width, (least, most) = high - low, np.quantile(every, [0.002, 0.998])
    low, high = (min(least, low), max(most, high)) if most - least < 4 * width else (low - width / 4, high + width / 4)
    if marked is not None:
        low, high = min(low, marked - width / 8), max(high, marked + width / 8)
    low, high = (
        every.min() if low < every.min() + 0.02 * width else low,
        every.max() if high > every.max() - 0.02 * width else high,
    )
    low, high = (low, high) if marked is None else (min(low, marked), max(high, marked))
    slack = 0 if high - low > 1e-9 * abs(low) + 1e-200 else max(0.5, 0.1 * abs(low))
    return float(low - slack), float(high + slack)


def density_panel(
    title: str, prior: Array, posterior: Array, size: tuple[float, float], mark: Mark | None = None
) -> Panel:
    is_log = mark is None and is_skewed(posterior)
    prior, posterior = on_scale(np.maximum(prior, 0) if is_log else prior, is_log), on_scale(posterior, is_log)
    if not (finite := posterior[np.abs(posterior) < LARGEST]).size:
        return Panel(title, Axis(0, 1, "no finite draws", []), Axis(0, 1, labels=[]), *size)
    low, high = window(prior, finite, mark.value if mark else None)
    (prior_x, before), (x, after) = smoothed(prior, low, high), smoothed(posterior, low, high)
    top = 1.06 * max(after.max(), min(before.max(), 2.5 * after.max()), mark.height if mark else 0)
    margin = (0.025 if mark else 0.015) * (high - low)
    across = Axis(low - margin, high + margin, mark.title if mark else "log scale" * is_log, is_log=is_log)
    panel = Panel(title, across, Axis(-0.03 * top, top, "density") if mark else Axis(0, top, labels=[]), *size)
    panel.band(x, 0, after, BLUE, 0.3)
    panel.line(x, after, BLUE)
    if prior.size:
        panel.line(prior_x, before, GREY, dash="4 2")
    return panel


def count_panel(title: str, prior: Array, posterior: Array, size: tuple[float, float]) -> Panel:
    values = posterior[np.isfinite(posterior)]
    if not values.size or np.ptp(values) > _MOST_BARS or (values % 1).any() or np.abs(values).max() > 1e15:
        return density_panel(title, prior, posterior, size)
    x = np.arange(min(values.min(), 0) if values.min() < 3 else values.min() - 1, values.max() + 2)
    before, after = ((draws == x[:, None]).sum(axis=1) / max(1, draws.size) for draws in (prior, posterior))
    x, before, after = (own[before + after > 0] for own in (x, before, after))
    panel = Panel(title, Axis.around(x, is_whole=True), Axis(0, 1.06 * max(*before, *after), labels=[]), *size)
    panel.boxes((x - 0.4, 0), (x + 0.4, after), BLUE, 0.45)
    if prior.size:
        panel.line(np.ravel([x - 0.5, x + 0.5], order="F"), np.repeat(before, 2), GREY, dash="4 2")
    return panel
