"""A recovery study as rows, for CSV, pandas and JSON."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from cogspec.analysis.recovery.findings import LEVEL, Findings, Pairing
from cogspec.analysis.recovery.study import FIGURES
from cogspec.render.csv_text import columns_as_csv
from cogspec.render.recovery import notes, verdict

type Row = dict[str, Any]


def _sides(pairing: Pairing) -> Row:
    return {"generator": pairing.generator, "fitted": pairing.fitted}


def _nodes(findings: Findings) -> Iterator[Row]:
    for pairing in findings.pairings:
        for name, node in pairing.nodes.items():
            counts = {"node": name, "cells": node.ranked_cells.size, "fits": len(node.ranks)}
            yield _sides(pairing) | counts | node.accuracy() | {"rank_p": findings.adjusted_p(node)}


def _parameters(findings: Findings) -> Iterator[Row]:
    for pairing in findings.pairings:
        for node in pairing.nodes.values():
            for cell in node.ranked_cells.tolist():
                if not all(map(math.isnan, (accuracy := node.accuracy(cell)).values())):
                    yield _sides(pairing) | {"parameter": node.tracked.elements[cell]} | accuracy


def _estimates(findings: Findings) -> Iterator[Row]:
    for pairing in findings.pairings:
        for outcome in pairing.outcomes:
            for name in filter(outcome.estimates.__contains__, pairing.nodes):
                tracked = pairing.nodes[name].tracked
                for element, figures in zip(tracked.elements, outcome.estimates[name].T.tolist(), strict=True):
                    if tracked.levels and not math.isnan(figures[0]):
                        figures[:2] = ([*tracked.levels, "another level"][int(code)] for code in figures[:2])
                    place = {"simulation": outcome.key.number, "parameter": element}
                    yield _sides(pairing) | place | dict(zip(FIGURES, figures, strict=True))


def _fits(findings: Findings) -> Iterator[Row]:
    study = findings.study
    for key, outcome in findings.outcomes.items():
        yield {
            "generator": study.generators[key.generator].name,
            "fitted": study.fitted[key.fitted].name,
            "simulation": key.number,
            **{name: getattr(outcome, name) for name in ("failure", "draws", "divergences", "seconds", "score")},
            "detail": outcome.detail,
            "notes": "; ".join(outcome.notes),
        }


def _confusion(findings: Findings) -> Iterator[Row]:
    if not (confusion := findings.confusion):
        return
    for row, generator in enumerate(findings.study.generators):
        for column, fitted in enumerate(findings.study.fitted):
            wins, of_row, of_column = (
                float(confusion.wins[cells].sum()) for cells in ((row, column), row, (..., column))
            )
            yield {
                "generator": generator.name,
                "fitted": fitted.name,
                "wins": wins,
                "undecided": int(confusion.undecided[row]),
                "share_of_generator": wins / of_row if of_row else math.nan,
                "share_of_winner": wins / of_column if of_column else math.nan,
            }


TABLES: dict[str, Callable[[Findings], Iterator[Row]]] = {
    "nodes": _nodes,
    "parameters": _parameters,
    "estimates": _estimates,
    "fits": _fits,
    "confusion": _confusion,
}


def rows_as_csv(rows: list[Row]) -> str:
    return columns_as_csv({key: [row[key] for row in rows] for key in rows[0]}, digits=8)


def _without_nan(row: Row) -> Row:
    return {key: None if isinstance(cell, float) and not math.isfinite(cell) else cell for key, cell in row.items()}


def recovery_json(findings: Findings) -> dict[str, Any]:
    study = findings.study
    return {
        "simulations": study.simulations,
        "seed": study.seed,
        "fits": len(findings.outcomes),
        "failed": findings.failures.total(),
        "failures": dict(findings.failures),
        "calibrated": findings.calibrated,
        "level": LEVEL,
        "passed": findings.passed,
        "verdict": verdict(findings),
        "notes": [*notes(findings), *(f"calibration does not apply: {why}" for why in study.no_calibration if why)],
        "criterion": study.settings["--criterion"],
        **{name: list(map(_without_nan, TABLES[name](findings))) for name in ("nodes", "parameters", "confusion")},
    }
