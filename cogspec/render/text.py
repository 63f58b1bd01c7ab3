"""What the command line prints."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cogspec.analysis.agreement import Agreement, least_ess
from cogspec.analysis.checking import Checked
from cogspec.analysis.results import Results
from cogspec.analysis.summary import Row
from cogspec.render.escape import printable
from cogspec.render.evidence import describe_hypotheses

_SHOWN = ("mean", "sd", "q2.5", "q50", "q97.5")
_MOST_ROWS = 40
"""A node with more cells than this is left to summary.csv."""


def terminal_text(text: str) -> str:
    """Users' labels must not move the cursor or recolour a terminal."""
    return "\n".join(map(printable, text.split("\n")))


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are text and the rest numbers. A row that is short spills its last cell over."""
    count = len(rows[0])
    widths = [max(len(row[i]) for row in rows if len(row) == count or i < len(row) - 1) for i in range(count)]

    def line(row: Sequence[str]) -> str:
        cells = [cell.ljust(widths[i]) if i < left else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        return "  ".join(cells if len(row) == count else [*cells[:-1], row[-1]]).rstrip()

    return "\n".join(map(line, rows))


class Block(NamedTuple):
    """A table and the sentences under it, which the terminal and the report both show."""

    rows: Sequence[Sequence[str]]
    lines: Sequence[str] = ()

    def __str__(self) -> str:
        return "\n".join([table(self.rows), *self.lines]) if self.rows else ""


def rounded(value: float, spread: float) -> str:
    """To the second significant digit of the spread, which is about as far as Monte Carlo error lets one trust."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if not 1e-7 < spread < 1e7 or abs(value) >= 1e9:
        return f"{value:.4g}"
    return f"{value:z.{max(0, 1 - math.floor(math.log10(spread)))}f}"


def summary_cells(row: Row) -> list[str]:
    figures = row.figures
    if "mean" not in figures:
        likeliest = sorted((row.probabilities or {}).items(), key=lambda item: -item[1])[:4]
        return [row.name, ", ".join(f"{label}: {p:.2f}" for label, p in likeliest if p >= 0.005)]
    spread = min(figures["sd"], (figures["q97.5"] - figures["q2.5"]) / 3 or math.inf)
    estimates = [rounded(figures[key], spread) for key in _SHOWN]
    if figures["q2.5"] > 0:
        # A skewed positive quantity has figures far below its spread, which must not print as 0.
        estimates = [
            shown if abs(figures[key]) > spread / 10 else f"{figures[key]:.2g}"
            for key, shown in zip(_SHOWN, estimates, strict=True)
        ]
    ess, rhat = figures["ess_bulk"], figures["rhat"]
    return [row.name, *estimates, "" if math.isnan(ess) else f"{ess:.0f}", "" if math.isnan(rhat) else f"{rhat:.3f}"]


SUMMARY_HEADER = ("parameter", "mean", "sd", "2.5%", "50%", "97.5%", "ESS", "R-hat")


def summary_table(results: Results) -> list[Sequence[str]]:
    sizes = Counter(row.node for row in results.rows)
    rows: list[Sequence[str]] = [SUMMARY_HEADER]
    seen = set()
    for row in results.rows:
        if row.node not in results.record.unidentified and sizes[row.node] <= _MOST_ROWS:
            rows.append(summary_cells(row))
        elif row.node not in seen:
            is_withheld = row.node in results.record.unidentified
            rows.append([row.node, "unidentified" if is_withheld else f"{sizes[row.node]:,} cells, in summary.csv"])
        seen.add(row.node)
    return rows


def undefined_notes(results: Results) -> list[str]:
    shares: dict[str, float] = {}
    for row in results.rows:
        shares[row.node] = max(shares.get(row.node, 0), row.undefined)
    return [
        f"{name} has no value in up to {share:.1%} of draws, where an input is missing or an argument invalid; "
        "its figures use the other draws."
        for name, share in shares.items()
        if share
    ]


def describe_fit(results: Results) -> str:
    record = results.record
    heading = (
        f"{results.dataset.graph.spec.title}\n"
        f"{record.backend}: {record.chains} chains of {record.draws:,} draws, seed {record.seed}, "
        f"{record.seconds:.1f} s"
    )
    notes = "\n".join(f"note: {note}" for note in (*record.notes, *undefined_notes(results)))
    blocks = [heading, table(summary_table(results)), describe_hypotheses(results), notes, record.verdict]
    return terminal_text("\n\n".join(filter(None, blocks)))


def describe_check(checked: Checked) -> str:
    plates = table([["plate", "levels"], *([name, f"{size:,}"] for name, size in checked.plates.items())])
    blocks = [
        checked.title,
        plates if checked.plates else "",
        table([["node", "route"], *map(list, checked.routes.items())], left=2),
        "\n".join(f"note: {note}" for note in checked.notes),
        "\n".join(problem.describe("advice") for problem in checked.advice),
        "The spec and its data are valid.",
    ]
    return terminal_text("\n\n".join(filter(None, blocks)))


def describe_agreement(agreement: Agreement) -> str:
    title = agreement.fits[0].dataset.graph.spec.title
    return terminal_text("\n\n".join(map(str, [title, *agreement_blocks(agreement), agreement.verdict])))


def agreement_blocks(agreement: Agreement) -> tuple[Block, Block]:
    """The means, and the speeds."""
    fits, names = agreement.fits, [fit.record.backend for fit in agreement.fits]
    worst = {each.name for each in sorted(agreement.differences, key=lambda each: -each.errors)[: 2 * _MOST_ROWS]}
    means = [
        [each.name, *(f"{mean:.4g}" for mean in each.means), f"{each.errors:.1f}"]
        for each in agreement.differences
        if each.name in worst
    ]
    speeds = [
        ["seconds", *(f"{fit.record.seconds:.1f}" for fit in fits)],
        ["of which compiling", *(f"{fit.record.compile_seconds:.1f}" for fit in fits)],
        ["least bulk ESS", *(f"{least_ess(fit):.0f}" for fit in fits)],
        ["ESS per second", *(f"{least_ess(fit) / fit.record.seconds:.0f}" for fit in fits)],
        ["divergences", *(str(fit.record.divergences) for fit in fits)],
        ["converged", *("yes" if fit.converged else "no" for fit in fits)],
    ]
    hidden = len(agreement.differences) - len(means)
    remark = [f"and {hidden} with smaller gaps"] * bool(hidden)
    return Block([["mean of", *names, "gap in MC errors"], *means], remark), Block([["", *names], *speeds])
