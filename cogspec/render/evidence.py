"""Bayes factors as the command line prints them."""

from typing import Any

from cogspec.analysis.results import Results

_MOST_FINDINGS = 60


def findings_of(results: Results, name: str) -> dict[str, dict[str, Any]]:
    """The tests of one hypothesis: itself, or one for each level of a plate."""
    return {
        key: found for key, found in results.record.hypotheses.items() if key.partition("[")[0] == name or key == name
    }


def describe_hypotheses(results: Results) -> str:
    """Each hypothesis with its sides, then its Bayes factors, then the notes that they share."""
    lines = []
    for name in results.dataset.graph.hypotheses:
        own = findings_of(results, name)
        if not own:
            continue
        first, shown = next(iter(own.values())), list(own)[:_MOST_FINDINGS]
        h0, h1 = (first[side] or "the model as written" for side in ("h0", "h1"))
        lines.append(f"{name}: h1 is {h1}, and h0 is {h0}")
        width = max(map(len, shown))
        lines += [f"  {'' if key == name else key.ljust(width + 2)}{own[key]['words']}" for key in shown]
        lines += [f"  and {len(own) - len(shown):,} more, in run.json"] * (len(own) > len(shown))
        notes = dict.fromkeys(note for found in own.values() for note in found["notes"])
        lines += [f"  note: {note}" for note in notes]
    return "\n".join(lines)
