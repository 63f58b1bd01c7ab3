"""The report of a recovery study."""

from cogspec.analysis.recovery.findings import Findings
from cogspec.render import recovery as words
from cogspec.render.plots.figure import Figure
from cogspec.render.plots.recovery import confusion_figure, pairing_figures
from cogspec.render.report import page
from cogspec.render.text import Block
from cogspec.spec.writing import spec_text

_COLUMNS = (
    "Bias is the mean of estimate less truth, and r their correlation, over all of a node's cells. The next two "
    "columns say how often the truth lay in the central intervals."
)
_RANK_P = "Rank p tests that the ranks are uniform, and already allows for every other test in the study."
_MOST_FAILURES = 50


def recovery_figures(findings: Findings) -> dict[str, Figure]:
    figures = {"confusion": confusion_figure(findings.study, findings.confusion)} if findings.confusion else {}
    for pairing in findings.pairings:
        prefix = f"{pairing.generator}/{pairing.fitted}/" * (len(findings.pairings) > 1)
        figures |= {prefix + own.name: own for own in pairing_figures(findings, pairing)}
    return figures


def _block(block: Block) -> list[str]:
    return [page.table(block.rows) if block.rows else "", *map(page.paragraph, block.lines)]


def recovery_html(findings: Findings) -> str:
    study = findings.study
    opening = [
        page.paragraph(words.extent(findings)),
        page.paragraph(words.verdict(findings), "good" if findings.passed else "bad"),
        page.paragraph(words.failure_lines(findings)[0]),
        *(page.paragraph(f"Note: {note}", "aside") for note in words.notes(findings)),
    ]
    sections = {}
    if confusion := findings.confusion:
        table = _block(words.confusion_block(study, confusion))
        sections["Which model wins"] = [*table, page.figure(confusion_figure(study, confusion))]
    for pairing in findings.pairings:
        key = _COLUMNS if pairing.no_calibration else f"{_COLUMNS} {_RANK_P}"
        sections[words.pairing_title(pairing)] = [
            *_block(words.pairing_block(findings, pairing)),
            page.paragraph(key if pairing.nodes else None, "aside"),
            *map(page.figure, pairing_figures(findings, pairing)),
        ]
    sections["Failed fits"] = _failures(findings)
    specs = {each.name: each.spec for each in (*study.generators, *study.fitted)}
    sections["Specs"] = [page.folded(name, page.source(spec_text(spec))) for name, spec in specs.items()]
    return page.page(words.title(study), opening, sections)


def _failures(findings: Findings) -> list[str]:
    study = findings.study
    rows = [
        [str(key.number), study.generators[key.generator].name, study.fitted[key.fitted].name, own.detail]
        for key, own in findings.outcomes.items()
        if own.detail
    ]
    if not rows:
        return []
    count, *rest = words.failure_lines(findings)
    table = page.table([["simulation", "data from", "fitted", "why"], *rows[:_MOST_FAILURES]], left=4)
    label = f"The first {_MOST_FAILURES}; fits.csv has them all" if len(rows) > _MOST_FAILURES else "Each of them"
    return [*map(page.paragraph, [count, *rest[1:]]), page.folded(label, table)]
