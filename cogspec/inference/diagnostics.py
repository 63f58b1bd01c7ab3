"""R-hat and effective sample sizes (Vehtari et al., 2021), for many quantities at once.

ArviZ gives the same figures, but importing it takes longer than most fits. Arrays are (quantities, chains, draws).
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from cogspec.ir.primitives import Array

MOST_RHAT = 1.01
LEAST_ESS = 400

_BLOCK = 100_000
_FEW_LAGS = 20


@dataclass(frozen=True, eq=False)
class Mixing:
    """NaN for a quantity that is constant or undefined."""

    rhat: Array
    ess_bulk: Array
    ess_tail: Array

    @property
    def ess(self) -> Array:
        return np.fmin(self.ess_bulk, self.ess_tail)

    @property
    def is_poor(self) -> Array:
        return (self.rhat > MOST_RHAT) | (self.ess < LEAST_ESS)


def mixing(draws: Array) -> Mixing:
    return Mixing(*_by_blocks(_mixing, 3, draws))


def ess_of_mean(draws: Array) -> Array:
    return _by_blocks(lambda block: [_ess(_split(block))], 1, draws)[0]


def quantiles(draws: Array, shares: Sequence[float]) -> Array:
    """(shares, quantities). NumPy's sort is vectorised, so it beats the partition in `np.quantile`."""
    ordered = np.sort(draws.reshape(len(draws), -1), axis=1)
    places = np.array(shares) * (ordered.shape[1] - 1)
    below, above = ordered.T[np.floor(places).astype(int)], ordered.T[np.ceil(places).astype(int)]
    return below + (above - below) * (places % 1)[:, None]


def _by_blocks(figures: Callable[[Array], Sequence[Array]], count: int, draws: Array) -> Array:
    """Blocks fit the processor's cache, and run on all cores."""
    results = np.full((count, len(draws)), np.nan)
    if draws.shape[2] < 8 or not (usable := np.flatnonzero(draws.max(axis=(1, 2)) > draws.min(axis=(1, 2)))).size:
        return results

    def fill(block: Array) -> None:
        with np.errstate(all="ignore"):
            results[:, block] = figures(draws[block])

    if (blocks := min(usable.size, 1 + usable.size * draws[0].size // _BLOCK)) == 1:
        fill(usable)
        return results
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(fill, np.array_split(usable, blocks)))
    return results


def _mixing(draws: Array) -> list[Array]:
    x = _split(draws)
    scores = _normal_scores(x)
    low, middle, high = quantiles(draws, [0.05, 0.5, 0.95])[..., None, None]
    rhat = np.fmax(_rhat(scores), _rhat(_normal_scores(np.abs(x - middle))))
    return [rhat, _ess(scores), np.fmin(_ess(x <= low), _ess(x <= high))]


def _split(x: Array) -> Array:
    half = x.shape[2] // 2
    return np.concatenate([x[..., :half], x[..., -half:]], axis=1)


@lru_cache(maxsize=4)
def _score_table(count: int) -> Array:
    """The normal score of each rank, in half steps because ties share the average of theirs."""
    inverse = NormalDist().inv_cdf
    lower = np.array(list(map(inverse, ((np.arange(count) / 2 + 0.625) / (count + 0.25)).tolist())))
    return np.concatenate([lower, -lower[-2::-1]])


def _normal_scores(x: Array) -> Array:
    count = x[0].size
    order = (np.argsort(x.reshape(-1, count), axis=1) + np.arange(0, x.size, count)[:, None]).ravel()
    ordered = x.take(order)
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    is_first[::count] = True
    firsts = np.flatnonzero(is_first)
    ties = np.diff(firsts, append=x.size)
    scores = np.empty(x.size)
    scores[order] = np.repeat(_score_table(count).take(2 * (firsts - firsts // count * count) + ties - 1), ties)
    return scores.reshape(x.shape)


def _rhat(x: Array) -> Array:
    count, within = x.shape[2], x.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt((count - 1) / count + x.mean(axis=2).var(axis=1, ddof=1) / within)


def _ess(x: Array, lags: int = _FEW_LAGS) -> Array:
    """With Geyer's initial monotone sequence, which for most quantities ends within the first few lags."""
    _, chains, count = x.shape
    means, lags = x.mean(axis=2), min(lags, count - 1) // 2 * 2
    covariance = _autocovariance(x - means[..., None], lags)
    within = covariance[:, :1] * count / (count - 1)
    correlation = 1 - (within - covariance) / (covariance[:, :1] + means.var(axis=1, ddof=1)[:, None])
    correlation[:, 0] = 1
    pairs = correlation.reshape(len(x), -1, 2)
    sums = pairs.sum(axis=2)
    is_kept = np.logical_and.accumulate(sums > 0, axis=1)
    is_unfinished = is_kept[:, -1] & (lags < count - 2)
    is_kept[:, -1] = False
    beyond = np.take_along_axis(pairs[..., 0], is_kept.sum(axis=1)[:, None], axis=1)[:, 0]
    time = 2 * np.where(is_kept, np.minimum.accumulate(sums, axis=1), 0).sum(axis=1) - 1 + np.maximum(beyond, 0)
    sizes = chains * count / np.maximum(time, 1 / np.log10(chains * count))
    if is_unfinished.any():
        sizes[is_unfinished] = _ess(x[is_unfinished], count)
    return sizes


def _autocovariance(x: Array, lags: int) -> Array:
    """Of centred chains, averaged over them."""
    _, chains, count = x.shape
    if lags <= _FEW_LAGS:
        sums = [np.vecdot(x[..., lag:], x[..., : count - lag]).sum(axis=1) for lag in range(lags)]
        return np.transpose(sums) / (chains * count)
    length = min(odd << ((2 * count - 1) // odd).bit_length() for odd in (1, 3, 5))
    spectrum = np.fft.rfft(x, length)
    return np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), length)[:, :lags] / count
