"""The reports of several models of the same data, and of one model on several backends."""

from collections.abc import Mapping

from cogspec.analysis.agreement import Agreement
from cogspec.analysis.evidence.comparison import Entry
from cogspec.analysis.results import Results
from cogspec.render.comparison import comparison_blocks, comparison_notes
from cogspec.render.plots import comparison, predictive
from cogspec.render.plots.figure import Figure
from cogspec.render.report import page
from cogspec.render.report.fit import FitReport, verdict
from cogspec.render.text import Block, agreement_blocks


def _block(block: Block) -> list[str]:
    return [page.table(block.rows), *map(page.paragraph, block.lines)] if len(block.rows) > 1 else []


def _diagram(fit: Results) -> str:
    return f"<figure>{FitReport(fit).diagram}</figure>"


def comparison_figures(models: Mapping[str, Entry]) -> dict[str, Figure]:
    fits = {name: entry.fit for name, entry in models.items()}
    return {own.name: own for own in (*comparison.standings(models), *comparison.shared_posteriors(fits))}


def comparison_html(models: Mapping[str, Entry]) -> str:
    shared, marginal, loo = comparison_blocks(models)
    figures = {name: page.figure(own) for name, own in comparison_figures(models).items()}
    failed = [f"{name}: {entry.fit.record.verdict}" for name, entry in models.items() if not entry.fit.converged]
    opening = [page.paragraph(text, "bad") for text in failed] or [page.paragraph("Every fit converged.", "good")]
    opening += [page.paragraph(f"Note: {note}", "aside") for note in comparison_notes(models)]
    sections = {
        "Evidence": [*_block(marginal), *_block(loo), figures.get("standings", "")],
        "Shared parameters": [figures.get("shared", ""), *_block(shared)],
    }
    for name, entry in models.items():
        drawn = (own for group in ("prior", "posterior") for own in predictive.predictions(entry.fit, group))
        title = page.paragraph("", lead=entry.fit.dataset.graph.spec.title)
        sections[f"Model {name}"] = [title, *verdict(entry.fit), _diagram(entry.fit), *map(page.figure, drawn)]
    return page.page(f"A comparison of {len(models)} models", opening, sections)


def agreement_html(agreement: Agreement) -> str:
    fits, (means, speeds) = {fit.record.backend: fit for fit in agreement.fits}, agreement_blocks(agreement)
    sections = {
        "Model": [_diagram(agreement.fits[0])],
        "Posteriors": [*map(page.figure, comparison.shared_posteriors(fits)), *_block(means)],
        "Sampling": [*_block(speeds), *(page.paragraph(fit.record.verdict, lead=f"{n}:") for n, fit in fits.items())],
    }
    opening = [page.paragraph(agreement.verdict, "good" if agreement.agree else "bad")]
    return page.page(f"{agreement.fits[0].dataset.graph.spec.title}, on every backend", opening, sections)
