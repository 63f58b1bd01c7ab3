"""The tables and sentences of a recovery study, which the terminal and the report both show."""

import math
from collections import Counter

from cogspec.analysis.recovery import uniformity
from cogspec.analysis.recovery.findings import LEVEL, MOST_FAILED, Confusion, Findings, NodeRecovery, Pairing
from cogspec.analysis.recovery.study import CRITERIA, LOG_LIKELIHOOD, Study
from cogspec.errors import listing
from cogspec.render.text import Block, rounded, terminal_text

_HEADER = ("node", "cells", "bias", "its se", "RMSE", "r", "in 50%", "in 95%", "rank p")
_FEW_FITS = 100
_LEFT_OUT = (
    "Failed fits are left out, so every figure describes only the data sets that could be fitted. Failures are seldom "
    "random: they tend to come with extreme true values, so recovery over the whole prior is probably worse than shown."
)
_STILL_VALID = "Leaving out data sets for what their data are like does not disturb calibration."


def title(study: Study) -> str:
    if len(study.fitted) > 1:
        return f"Recovery of {len(study.fitted)} models"
    return f"Recovery: {study.fitted[0].title}"


def extent(findings: Findings) -> str:
    study = findings.study
    each = " from each model" * (len(study.generators) > 1)
    return f"{study.simulations:,} simulations{each}, {len(findings.outcomes):,} fits, seed {study.seed}"


def pairing_title(pairing: Pairing) -> str:
    if pairing.fitted == pairing.generator:
        return f"{pairing.fitted}, fitted to its own data"
    return f"{pairing.fitted}, fitted to data from {pairing.generator}"


def _p_text(p: float) -> str:
    return "" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def _formatted(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def _row(findings: Findings, node: NodeRecovery) -> list[str]:
    found, tracked = node.accuracy(), node.tracked
    # The errors of cells that add up to 1 cancel, and leave a standard error that is only rounding.
    spread = found["bias_se"] if found["bias_se"] > found["rmse"] / 1e6 else found["rmse"]
    return [
        node.name,
        str(node.ranked_cells.size) + f" of {tracked.size:,}" * (node.ranked_cells.size < tracked.size),
        rounded(found["bias"], spread),
        rounded(found["bias_se"], spread),
        rounded(found["rmse"], found["rmse"]),
        _formatted(found["correlation"], "z.2f"),
        *(_formatted(found[key], ".0%") for key in ("coverage_50", "coverage_95")),
        _p_text(findings.adjusted_p(node)),
    ]


def pairing_block(findings: Findings, pairing: Pairing) -> Block:
    lines = [
        f"The most probable level of {name} is the true one in {node.accuracy()['hit_rate']:.0%} of cases."
        for name, node in pairing.nodes.items()
        if node.tracked.levels
    ]
    lines += [_fault(node) for node in pairing.nodes.values() if node in findings.miscalibrated]
    if pairing.no_calibration:
        lines.append(f"Calibration does not apply: {pairing.no_calibration}. Coverage need not be 50% and 95%.")
    if not pairing.nodes:
        is_unmatched = any(not outcome.failure for outcome in pairing.outcomes)
        return Block([], ["The specs have no node in common." if is_unmatched else "No fit succeeded."])
    rows = [_HEADER, *(_row(findings, node) for node in pairing.nodes.values())]
    return Block([row[:-1] for row in rows] if pairing.no_calibration else rows, lines)


def _fault(node: NodeRecovery) -> str:
    """A guess from the ranks' place and spread, pooled or at the worst cell, whichever is further from uniform."""
    if node.name == LOG_LIKELIHOOD:
        return "The log likelihood is miscalibrated: the posterior fits the data better or worse than the truth does."
    worst = node.test[1]
    choices = {node.tracked.elements[node.ranked_cells[worst]]: node.ranks[:, [worst]]}
    if node.ranks.shape[1] > 1 and 2 * uniformity.pooled_p(node.ranks) <= node.test[0]:
        choices = {node.name: node.ranks}
    ((name, ranks),) = choices.items()
    height, spread = uniformity.scores(ranks).mean(axis=1)
    if node.tracked.levels:
        return f"{name} is miscalibrated."
    if abs(height) > 0.7 * abs(spread):
        return f"{name} is miscalibrated: its posterior tends to be too {'low' if height > 0 else 'high'}."
    return f"{name} is miscalibrated: its posterior tends to be too {'narrow' if spread > 0 else 'wide'}."


def confusion_block(study: Study, confusion: Confusion) -> Block:
    rows = [["data from", *(each.name for each in study.fitted), "undecided"]]
    for generator, wins, undecided in zip(study.generators, confusion.wins, confusion.undecided, strict=True):
        shares = [f"{count:g} ({count / wins.sum():.0%})" if wins.sum() else "0" for count in wins]
        rows.append([generator.name, *shares, str(undecided)])
    lines = [f"Each column counts the simulations in which that model had the highest {criterion(study)}."]
    if confusion.undecided.any():
        lines.append("A simulation is undecided if any model's fit or score failed; the shares leave those out.")
    return Block(rows, lines)


def criterion(study: Study) -> str:
    return CRITERIA[study.settings["--criterion"]]


def failure_lines(findings: Findings) -> list[str]:
    failures, count = findings.failures, len(findings.outcomes)
    if not failures:
        return [f"None of the {count:,} fits failed."]
    kinds = ", ".join(f"{kind}: {number:,}" for kind, number in failures.most_common())
    first = next(own for own in findings.outcomes.values() if own.failure == failures.most_common(1)[0][0])
    return [
        f"{failures.total():,} of {count:,} fits failed ({kinds}).",
        f"In simulation {first.key.number}, for example: {first.detail.removesuffix('.')}.",
        f"{_LEFT_OUT} {_STILL_VALID}" if findings.tested else _LEFT_OUT,
    ]


def notes(findings: Findings) -> list[str]:
    own = Counter(note for key, outcome in findings.outcomes.items() if not key.fitted for note in outcome.notes[:1])
    if not own:
        return findings.study.notes
    example = f"{own.total():,} simulations have a note in fits.csv, such as: {own.most_common(1)[0][0]}"
    return [*findings.study.notes, example]


def verdict(findings: Findings) -> str:
    parts = []
    if findings.unfinished:
        parts.append(f"Unfinished: {findings.unfinished:,} fits are still to do.")
    level = f"at a family-wise error rate of {LEVEL:.0%}"
    if wrong := findings.miscalibrated:
        names = listing(dict.fromkeys(node.name for node in wrong))
        parts.append(f"Not calibrated: the ranks of {names} are not uniform, {level}.")
    elif findings.tested:
        least = min(map(findings.adjusted_p, findings.tested))
        parts.append(f"Calibration passed: no ranks depart from uniform, {level} (least p {_p_text(least)}).")
        if (fits := max(len(node.ranks) for node in findings.tested)) < _FEW_FITS:
            parts.append(f"With {fits} fits, only a gross fault would show.")
    else:
        parts.append("Calibration was not tested.")
    if findings.too_many_failed:
        parts.append(f"More than {MOST_FAILED:.0%} of the fits or scores failed, so do not rely on these figures.")
    return " ".join(parts)


def describe_recovery(findings: Findings) -> str:
    blocks = [f"{title(findings.study)}\n{extent(findings)}"]
    for pairing in findings.pairings:
        block = pairing_block(findings, pairing)
        heading = [pairing_title(pairing)] * (len(findings.pairings) > 1 or pairing.fitted != pairing.generator)
        blocks.append("\n".join([*heading, str(block) or block.lines[0]]))
    if findings.confusion:
        blocks.append(str(confusion_block(findings.study, findings.confusion)))
    blocks += ["\n".join(f"note: {note}" for note in notes(findings)), "\n".join(failure_lines(findings))]
    return terminal_text("\n\n".join(filter(None, [*blocks, verdict(findings)])))
