"""Comparisons of models and sensitivities, as the command line prints them."""

import math
from collections.abc import Mapping, Sequence

from cogspec.analysis.evidence import wording
from cogspec.analysis.evidence.comparison import Entry
from cogspec.analysis.evidence.sensitivity import SENSITIVE, Sensitivity
from cogspec.render.text import Block, rounded, table, terminal_text

_MOST_ROWS = 40
_SMALL_DIFFERENCE = 4
"""Below this, a difference in elpd is of no practical size and its standard error is unreliable."""


def describe_comparison(models: Mapping[str, Entry]) -> str:
    notes = "\n".join(f"note: {note}" for note in comparison_notes(models))
    return terminal_text("\n\n".join(filter(None, [*map(str, comparison_blocks(models)), notes])))


def comparison_blocks(models: Mapping[str, Entry]) -> tuple[Block, Block, Block]:
    return _shared(models), _marginal(models), _predictive(models)


def comparison_notes(models: Mapping[str, Entry]) -> list[str]:
    return [f"{name}: {note}" for name, entry in models.items() for note in entry.notes]


def _shown(value: float | None, spec: str) -> str:
    return "" if value is None else format(value, spec)


def _marginal(models: Mapping[str, Entry]) -> Block:
    rows = [["model", "log marginal likelihood", "error", "probability"]]
    for name, entry in models.items():
        figures = _shown(entry.log_ml, ".3f") or "none", _shown(entry.error, ".3f"), _shown(entry.probability, ".3g")
        rows.append([name, *figures])
    known = [(e.log_ml, e.error or 0.0, name) for name, e in models.items() if e.log_ml is not None]
    ranked, lines = sorted(known, reverse=True), []
    for log, error, name in ranked[1:]:
        gap, both, best = ranked[0][0] - log, math.hypot(ranked[0][1], error), ranked[0][2]
        size = f"{wording.ratio_text(gap, both)} {wording.error_text(both)}"
        lines.append(f"{best} over {name}: BF = {size}, {wording.verdict(gap, both, best, name)}")
    if len(known) == len(models):
        lines.append("The probabilities assume that these models are equally likely beforehand, and that one is true.")
    return Block(rows, lines)


def _predictive(models: Mapping[str, Entry]) -> Block:
    scored = {name: (entry, entry.loo) for name, entry in models.items() if entry.loo}
    if not scored:
        return Block([])
    rows, close = [["model", "elpd_loo", "se", "p_loo", "difference", "se", "high k"]], []
    best = max(scored, key=lambda name: scored[name][1].elpd)
    for name, (entry, loo) in scored.items():
        figures = (loo.elpd, loo.se, loo.p_loo, entry.elpd_difference, entry.difference_se)
        rows.append([name, *(_shown(value, "z.1f") for value in figures), str(loo.unreliable)])
        if name != best and -(entry.elpd_difference or 0) < max(_SMALL_DIFFERENCE, 2 * (entry.difference_se or 0)):
            close.append(name)
    lines = ["elpd_loo is the log probability of each observation given the others; higher is better."]
    if len(scored) > 1:
        lines.append(f"{best} predicts best" + (f", but not clearly better than {', '.join(close)}." if close else "."))
    if not any(loo.unreliable for _, loo in scored.values()):
        lines.append("No observation has a high Pareto k, so these estimates are reliable.")
    return Block(rows, lines)


def _shared(models: Mapping[str, Entry]) -> Block:
    """The stochastic parameters that at least two converged fits have."""
    found: dict[str, dict[str, str]] = {}
    for name, entry in models.items():
        fit = entry.fit
        for row in fit.rows if fit.converged else ():
            node, figures = fit.dataset.graph.nodes[row.node], row.figures
            if node.dist and not node.is_observed and math.isfinite(figures.get("mean", math.nan)):
                mean, sd = (rounded(figures[key], figures["sd"]) for key in ("mean", "sd"))
                found.setdefault(row.name, {})[name] = f"{mean} ({sd})"
    rows = [[element, *(own.get(name, "") for name in models)] for element, own in found.items() if len(own) > 1]
    hidden = [f"and {len(rows) - _MOST_ROWS:,} more"] * (len(rows) > _MOST_ROWS)
    return Block([["mean (sd)", *models], *rows[:_MOST_ROWS]] if rows else [], hidden)


def describe_sensitivity(found: Sequence[Sensitivity]) -> str:
    if not found:
        return "The model has no continuous parameter to examine."
    worst = {each.name for each in sorted(found, key=lambda each: -each.prior)[:_MOST_ROWS]}
    rows = [[e.name, e.diagnosis, f"{e.prior:.3f}", f"{e.likelihood:.3f}"] for e in found if e.name in worst]
    lines = [table([["parameter", "", "prior", "likelihood"], *rows], left=2)]
    lines += [f"and {len(found) - len(rows):,} that are less sensitive to the prior"] * (len(found) > len(rows))
    lines.append(
        "\nEach figure is how far the posterior moves as the prior or the likelihood is raised to a power. "
        f"From {SENSITIVE} it matters.\nA flat prior cannot be scaled, and Bayes factors depend on priors far more "
        "than posteriors do: for both, compare variants."
    )
    return terminal_text("\n".join(lines))
