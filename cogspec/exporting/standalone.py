"""What every exported script shares. `export` copies these definitions as text, and nothing imports them."""

import json
import sys
from collections.abc import Callable
from math import inf, nan  # noqa: F401  (a model's lines may use them)
from pathlib import Path
from types import SimpleNamespace  # noqa: F401
from typing import Any

import numpy as np


def read_file() -> dict:
    """The JSON file that has this script's name."""
    return json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))


def as_arrays(lists: dict) -> dict:
    return {name: np.array(values) for name, values in lists.items()}


def propose(xp: Any, walk: dict, site: Any, random: Any) -> Any:
    """A symmetric change to one element of a site, from four uniform numbers. `xp` is NumPy or its like."""
    old = site.reshape(walk["shape"])
    cells, elements = old.shape
    sign, first = xp.where(random[1] < 0.5, -1, 1), xp.floor(random[2] * cells)
    second = (first + 1 + xp.floor(random[3] * (cells - 1))) % cells
    if walk["move"] == "real":
        new = old + sign * random[2] * xp.exp(8 * random[3] - 6)
    elif walk["move"] == "whole":
        least, counts = np.array(walk["least"]), np.array(walk["counts"])
        reach = np.where(counts < inf, np.maximum(counts, 2), 300)
        new = old + sign * xp.floor(reach ** random[2])
        new = xp.where(counts < inf, least + (new - least) % reach, new)
    elif walk["move"] == "transfer":
        place, amount = np.arange(cells)[:, None], xp.floor((old.sum(axis=0) + 1) ** (random[1] ** 2))
        new = old + amount * (place == first) - amount * (place == second)
    else:  # ranks: one item takes another's place, and either they swap or those between shift
        source, target = first + 1, second + 1
        shifted = old + 1.0 * ((old >= target) & (old < source)) - 1.0 * ((old <= target) & (old > source))
        new = xp.where(old == source, target, xp.where(sign > 0, xp.where(old == target, source, old), shifted))
    # The model's lines take for granted that the site stays within its range.
    is_inside = ((new >= walk["range"][0]) & (new <= walk["range"][1])).all(axis=0)
    return xp.where(is_inside & (np.arange(elements) == xp.floor(random[0] * elements)), new, old).reshape(site.shape)


def report(draws: dict, divergences: int, reported: dict, diagnose: Callable) -> None:
    """Prints a line for each cell. A node whose values are levels holds their places, counting from 0."""
    rows, is_mixed = [["", "mean", "sd", "2.5%", "97.5%", "ESS", "R-hat"]], True
    for name, node in reported.items():
        if len(node["elements"]) > 200:
            print(f"{name} has too many cells to list or check; run() returns their draws.")
            continue
        for element, cell in zip(node["elements"], np.moveaxis(draws[name], -1, 0), strict=True):
            ess, rhat = diagnose(cell) if np.ptp(cell) > 0 else (nan, nan)
            is_mixed &= not (rhat > 1.01 or ess < 400)
            if "levels" in node:
                shares = {label: np.mean(cell == place) for place, label in enumerate(node["levels"])}
                figures, remark = [""] * 4, ", ".join(f"P({label}) = {p:.3f}" for label, p in shares.items() if p)
            else:
                numbers = np.nanmean(cell), np.nanstd(cell), *np.nanquantile(cell, [0.025, 0.975])
                figures, remark = [f"{number:.4g}" for number in numbers], ""
            rows.append([element, *figures, f"{ess:.0f}", f"{rhat:.3f}", remark])
    width = max(len(row[0]) for row in rows)
    for row in rows:
        line = row[0].ljust(width) + "".join(text.rjust(11) for text in row[1:7]) + "  " + "".join(row[7:])
        print(line.rstrip().encode(sys.stdout.encoding or "utf-8", "replace").decode(sys.stdout.encoding or "utf-8"))
    print(f"\n{divergences} transitions diverged.")
    if not is_mixed:
        print("Not converged: an R-hat is above 1.01 or an ESS is below 400. Do not use these figures.")
