"""The report of one fit."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import groupby

from cogspec.analysis.evidence.wording import AS_WRITTEN
from cogspec.analysis.results import Results
from cogspec.render.diagram import diagram_svg, equations_latex
from cogspec.render.evidence import findings_of
from cogspec.render.plots import hypotheses, levels, parameters, predictive
from cogspec.render.plots.figure import Figure
from cogspec.render.report import page
from cogspec.render.text import SUMMARY_HEADER, summary_cells, undefined_notes
from cogspec.spec.writing import spec_text

_MOST_OPEN, _MOST_FOLDED = 20, 2000
"""Cells of one node in the summary."""

_GLOSSARY = (
    "The columns 2.5% and 97.5% bound the central 95% of the posterior. ESS is how many independent draws the chains "
    "are worth, and should be at least 400. R-hat compares the chains with each other, and should be at most 1.01."
)
_PLOTS: dict[str, list[Callable[[Results], Iterator[Figure]]]] = {
    "Hypotheses": [hypotheses.hypotheses],
    "Posterior": [parameters.prior_and_posterior, parameters.joint_posteriors, levels.intervals, levels.memberships],
    "Predictions": [partial(predictive.predictions, group=group) for group in ("posterior", "prior")],
    "Convergence": [parameters.traces],
}


class FitReport:
    def __init__(self, results: Results) -> None:
        self._results = results

    @cached_property
    def figures(self) -> dict[str, list[Figure]]:
        """By section."""
        return {title: [own for make in makers for own in make(self._results)] for title, makers in _PLOTS.items()}

    @cached_property
    def diagram(self) -> str:
        return diagram_svg(self._results.dataset.graph, self._results.dataset.partly_observed())

    def pictures(self) -> list[tuple[str, str]]:
        """The name and the SVG of each."""
        return [("diagram", self.diagram), *((own.name, own.svg()) for each in self.figures.values() for own in each)]

    def html(self) -> str:
        results, graph = self._results, self._results.dataset.graph
        document = graph.spec.document
        opening = [page.paragraph(document.description), page.paragraph(document.reference, "aside"), *verdict(results)]
        sections = {
            "Model": [
                f"<figure>{self.diagram}</figure>",
                page.folded("The equations as LaTeX", page.source(equations_latex(graph))),
                page.folded("The spec", page.source(spec_text(graph.spec.content))),
            ],
            "Summary": [*summary(results), page.paragraph(_GLOSSARY, "aside")],
            **{title: list(map(page.figure, figures)) for title, figures in self.figures.items()},
            "This run": [page.table(_provenance(results), left=2)],
        }
        sections["Hypotheses"][:0] = _bayes_factors(results)
        return page.page(graph.spec.title, opening, sections)


def verdict(results: Results) -> list[str]:
    notes = (*results.record.notes, *undefined_notes(results))
    return [
        page.paragraph(results.record.verdict, "good" if results.converged else "bad"),
        *(page.paragraph(f"Note: {note}", "aside") for note in notes),
    ]


def summary(results: Results) -> list[str]:
    """One table for the small nodes, and a folded one for each of the others."""
    shown: list[list[str]] = []
    others = []
    for name, group in groupby(results.rows, lambda row: row.node):
        rows = list(group)
        if name in results.record.unidentified:
            shown.append([name, "unidentified"])
        elif len(rows) <= _MOST_OPEN and not results.dataset.graph.nodes[name].is_observed:
            shown += map(summary_cells, rows)
        elif len(rows) <= _MOST_FOLDED:
            kind = "missing cells" if results.dataset.graph.nodes[name].is_observed else "cells"
            markup = page.table([SUMMARY_HEADER, *map(summary_cells, rows)])
            others.append(page.folded(f"{name}: {len(rows):,} {kind}", markup))
        else:
            others.append(page.paragraph(f"{name} has {len(rows):,} cells, which are in summary.csv.", "aside"))
    return [page.table([SUMMARY_HEADER, *shown]) if shown else "", *others]


def _bayes_factors(results: Results) -> list[str]:
    parts = []
    for name in results.dataset.graph.hypotheses:
        if not (own := findings_of(results, name)):
            continue
        h0, h1 = (next(iter(own.values()))[side] or AS_WRITTEN for side in ("h0", "h1"))
        sides = f"h1 is {h1}, and h0 is {h0}"
        if name in own:
            parts.append(page.paragraph(f"{sides}. {own[name]['words']}.", lead=f"{name}:"))
        else:
            rows = page.table([["test", "result"], *([key, found["words"]] for key, found in own.items())], left=2)
            parts.append(page.paragraph(f"{sides}.", lead=f"{name}:"))
            parts.append(rows if len(own) <= _MOST_OPEN else page.folded(f"{len(own):,} tests", rows))
        notes = dict.fromkeys(note for found in own.values() for note in found["notes"])
        parts += [page.paragraph(note, "aside") for note in notes]
    return parts


def notebook_html(results: Results) -> str:
    """The verdict and the summary, which is as much as a notebook's cell should hold."""
    title = page.paragraph("", lead=results.dataset.graph.spec.title)
    parts = [f"<style>{page.STYLE}</style>", title, *verdict(results), *summary(results), *_bayes_factors(results)]
    return f'<div class="cogspec" style="margin: 0">{"".join(parts)}</div>'


def _provenance(results: Results) -> list[list[str]]:
    record, levels = results.record, results.dataset.layout.levels
    return [
        ["setting", "value"],
        [
            "sampling",
            f"{record.backend}, {record.chains} chains of {record.draws:,} draws after {record.warmup:,} of warm-up",
        ],
        ["seed", str(record.seed)],
        ["time", f"{record.seconds:.1f} s, of which {record.compile_seconds:.1f} s compiling"],
        ["plates", ", ".join(f"{name} ({len(own):,})" for name, own in levels.items()) or "none"],
        ["data's SHA-256", record.data_hash],
        ["versions", ", ".join(f"{name} {version}" for name, version in record.versions.items())],
    ]
