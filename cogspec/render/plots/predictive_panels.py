"""Draws data over the distribution that a model predicts for them."""

from dataclasses import dataclass, replace

import numpy as np

from cogspec.ir.primitives import Array
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.figure import Key
from cogspec.render.plots.levels import quantiles
from cogspec.render.plots.panel import INK, Panel

_MOST_SQUARES, _MOST_COUNTS, _MOST_APART = 24, 60, 60


@dataclass(frozen=True, eq=False)
class Series:
    """What one panel shows."""

    title: str
    across: Axis
    up_title: str
    x: Array
    data: Array
    draws: Array
    """(places, draws)"""
    is_counts: bool = False


def predictive_panels(series: list[Series], colour: str, is_shared: bool) -> tuple[list[Panel], list[Key], str]:
    """The panels, their key, and a sentence on how to read them."""
    found = [quantiles(own.draws, "inverted_cdf" if own.is_counts else "linear") for own in series]
    if len(series) == 1 and _is_lopsided(series[0], found[0]):
        return predictive_panels([_place_alone(series[0], place) for place in range(series[0].x.size)], colour, False)
    places, shared = max(len(own.across.labels or own.x) for own in series), _range(series, found)
    span = shared.high - shared.low
    shows_masses = all(own.is_counts for own in series) and span < _MOST_COUNTS and places <= _MOST_APART
    panels = []
    for own, bounds in zip(series, found, strict=True):
        up = replace(shared if is_shared else _range([own], [bounds]), title=own.up_title)
        panels.append(panel := Panel(own.title, own.across, up, *_size(len(series), places)))
        if shows_masses:
            _masses(panel, own, colour, as_squares=span < _MOST_SQUARES)
        else:
            _intervals(panel, own.x, bounds, colour, places)
        if places <= _MOST_APART:
            panel.dots(own.x, own.data, "#fff", 6.2)
        panel.dots(own.x, own.data, INK, 4.6 if places <= _MOST_APART else 2.6)
    data = Key("data", INK, "dot")
    if shows_masses:
        legend = f"The area of each {'square' if span < _MOST_SQUARES else 'bar'} is proportional to its probability."
        return panels, [data, Key("prediction", colour, "box", 0.6)], legend
    keys = [data, Key("50% interval", colour, "box", 0.65), Key("95% interval", colour, "box", 0.25)]
    is_cut = any(((own < p.y.low) | (own > p.y.high)).any() for own, p in zip(found, panels, strict=True))
    legend = "The intervals are for new data like those observed"
    return panels, keys, legend + (", and some run far beyond the axis." if is_cut else ".")


def _is_lopsided(series: Series, bounds: Array) -> bool:
    """Whether a few places lie so far apart that on one axis their intervals would be specks."""
    is_few = bool(series.across.labels) and 1 < series.x.size <= 5
    return is_few and bool((bounds[4] - bounds[0]).max() < 0.1 * np.ptp(bounds))


def _place_alone(series: Series, place: int) -> Series:
    across, own = Axis.of_labels([(series.across.labels or ())[int(series.x[place])]]), slice(place, place + 1)
    return replace(series, across=across, x=np.zeros(1), data=series.data[own], draws=series.draws[own])


def _size(count: int, places: int) -> tuple[float, float]:
    if places == 1:
        return 100, 180
    if count == 1:
        return float(np.clip(45 * places, 280, 790)), 220
    if count == 2 or places > 20:
        return 380, 200 if count < 5 else 130
    return (240, 150) if count in (3, 5, 6, 9) else (170, 170 if count == 4 else 125)


def _range(series: list[Series], found: list[Array]) -> Axis:
    """A vague prior's predictions may run off the panel, or the data would shrink to a line."""
    data = np.concatenate([own.data for own in series])
    data, ends = data[~np.isnan(data)], np.concatenate([np.ravel(bounds) for bounds in found])
    if is_counts := all(own.is_counts for own in series):
        every = np.concatenate([own.draws[~np.isnan(own.draws)] for own in series])
        if every.size and np.ptp(every) < 0.85 * _MOST_COUNTS:
            return Axis.around(data, every.min() - 0.4, every.max() + 0.4, is_whole=True)
    if data.size > 1 and (reach := 5 * np.ptp(data) + np.abs(data).max()):
        ends = np.clip(ends, data.min() - reach, data.max() + reach)
    return Axis.around(data, ends, is_whole=is_counts)


def _masses(panel: Panel, series: Series, colour: str, as_squares: bool) -> None:
    values = np.arange(np.ceil(panel.y.low), panel.y.high)[:, None]
    masses = np.array([(series.draws == value).mean(axis=1) for value in values])
    spacing = np.diff(series.x).min(initial=panel.x.high - panel.x.low)
    if as_squares:
        across, row = panel.width * spacing / (panel.x.high - panel.x.low), panel.height / (panel.y.high - panel.y.low)
        # Certainty may spill over the neighbouring counts, which then have no mass of their own.
        certainty = min(0.95 * across, row * (0.95 if values.size < 4 else 2), 36)
        panel.squares(series.x, values, certainty * np.sqrt(masses), colour, 0.6)
    else:
        half = np.where(masses > 0, 0.42 * spacing * masses / max(masses.max(), 0.1), np.nan)
        panel.boxes((series.x - half, values - 0.5), (series.x + half, values + 0.5), colour, 0.6)


def _intervals(panel: Panel, x: Array, bounds: Array, colour: str, places: int) -> None:
    for (low, high), opacity in (((0, 4), 0.25), ((1, 3), 0.55)):
        # An interval with no length must still show.
        slack = 0.6 * (panel.y.high - panel.y.low) / panel.height
        if panel.x.labels is None and x.size > 5 and panel.y.title != "proportion":
            panel.band(x, bounds[low] - slack, bounds[high] + slack, colour, opacity)
        else:
            width = min(14, 0.6 * panel.width / places)
            panel.segments((x, bounds[low] - slack), (x, bounds[high] + slack), colour, width, opacity)
