"""Bayes factors, and the densities behind those of point nulls."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cogspec.analysis.evidence import tested_draws
from cogspec.analysis.evidence.wording import ratio_text
from cogspec.analysis.results import Results
from cogspec.ir.primitives import Array
from cogspec.render.evidence import findings_of
from cogspec.render.plots import densities
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.figure import Figure, Key
from cogspec.render.plots.levels import MOST_LABELLED, evenly
from cogspec.render.plots.panel import BLUE, GREY, INK, Panel
from cogspec.spec import syntax
from cogspec.spec.labels import label_in
from cogspec.spec.parser import parse

type Findings = Mapping[str, Mapping[str, Any]]

_MOST_PANELS = 12


def hypotheses(results: Results) -> Iterator[Figure]:
    single: dict[str, Mapping[str, Any]] = {}
    for name in results.dataset.graph.hypotheses:
        own = {key: found for key, found in findings_of(results, name).items() if found["log_bf10"] is not None}
        if name in own:
            single |= own
        elif own:
            yield _factors(f"bayes-factors-{name}", f"Bayes factors of {name}", own)
            yield from _ordinates(results, f"densities-{name}", f"The densities behind {name}", own)
    yield from _ordinates(results, "densities", "The densities behind the Bayes factors", single)
    if any("log_prior_ordinate" not in found for found in single.values()):
        yield _factors("bayes-factors", "Bayes factors", single)


def _factors(name: str, title: str, findings: Findings) -> Figure:
    logs, errors = np.array([[found["log_bf10"], found["error"]] for found in findings.values()]).T / math.log(10)
    if logs.size <= MOST_LABELLED:
        down, height = Axis.of_labels(list(findings), downwards=True), max(50, 17 * logs.size)
    else:
        order = np.argsort(logs)
        logs, errors, down, height = logs[order], errors[order], Axis(-1, logs.size, "tests, by rank"), 260
    across = Axis.around(logs - 2 * errors, logs + 2 * errors, np.array([-1.05, 1.05]), title="BF10", is_log=True)
    panel, y = Panel("", across, down, 420, height), np.arange(logs.size)
    panel.boxes((-math.log10(3), down.low), (math.log10(3), down.high), GREY, 0.15)
    panel.line([0, 0], [down.low, down.high], GREY, 1)
    panel.segments((logs - 2 * errors, y), (logs + 2 * errors, y), BLUE, 1.2)
    panel.dots(logs, y, BLUE, 7 if logs.size <= MOST_LABELLED else 3)
    caption = "Above 1 favours h1. Lines span two Monte Carlo errors each way; in the band the evidence is anecdotal."
    return Figure(name, title, caption, [panel])


def _ordinates(results: Results, name: str, title: str, findings: Findings) -> Iterator[Figure]:
    keys = [key for key, found in findings.items() if "log_prior_ordinate" in found]
    chosen, panels, remarks = [keys[index] for index in evenly(len(keys), _MOST_PANELS)], [], []
    size = (380, 200) if len(chosen) < 3 else (235, 160) if len(chosen) < 10 else (180, 110)
    for key in chosen:
        if (draws := tested_draws(results, key)) is None:
            continue
        (prior, posterior, null), found = draws, findings[key]
        heights = np.array([found["log_prior_ordinate"], found["log_posterior_ordinate"]])
        quantity, side = _quantity_and_side(found)
        kept = [own[side * (own - null) > 0] for own in (prior, posterior)]
        if side and min(own.size for own in kept) >= 200:
            heights = heights[0] - math.log(kept[0].size / prior.size) - np.array([0, found["log_bf10"]])
            prior, posterior, quantity = kept[0], kept[1], found["h1"]
        elif found["h1"]:
            remarks.append(key)
        heading = f"{key}, unrestricted" if key in remarks else f"{key}: " + " / ".join(map(ratio_text, heights))
        panels.append(_panel(heading, quantity, prior, posterior, null, np.exp(heights), size))
    caption = (
        "BF10 is the prior's height at the null value (the ring) over the posterior's (the dot), as each heading "
        "gives them. The curves are only smoothed draws, and can miss those heights in a tail or at a bound."
    )
    if remarks:
        caption += " An unrestricted panel shows the model as written, before h1 narrows it."
    caption += f" Of {len(keys):,} tests, {len(chosen)} are shown." * (len(chosen) < len(keys))
    if panels:
        yield Figure(name, title, caption, panels, [*densities.KEYS, Key("null value", INK, "dashes")])


def _quantity_and_side(found: Mapping[str, Any]) -> tuple[str, int]:
    """The tested quantity as written, and the side of the null that h1 keeps it to, if h1 says just that."""
    null, alternative = parse(found["h0"]), parse(found["h1"] or "1")
    if not isinstance(null, syntax.Operation) or label_in(null.operands[-1]) is None:
        return f"tested by {found['h0']}", 0
    is_alike = isinstance(alternative, syntax.Operation) and alternative.operands == null.operands
    operator = alternative.operator if isinstance(alternative, syntax.Operation) and is_alike else ""
    return found["h0"].rpartition("==")[0].strip(), operator.startswith(">") - operator.startswith("<")


def _panel(
    title: str, quantity: str, prior: Array, posterior: Array, null: float, heights: Array, size: tuple[int, int]
) -> Panel:
    panel = densities.density_panel(title, prior, posterior, size, densities.Mark(quantity, null, heights.max()))
    panel.line([null, null], [0, panel.y.high], INK, 0.8, dash="4 2")
    panel.dots(null, heights[0], GREY, 9)
    panel.dots(null, heights[0], "#fff", 6)
    panel.dots(null, heights[1], BLUE, 5.5)
    return panel
