"""Bayes factors as the command line prints them."""

from cogspec.analysis.results import Results

_MOST_FINDINGS = 60


def describe_hypotheses(results: Results) -> str:
    """Each hypothesis with its sides, then its Bayes factors, then the notes that they share."""
    findings, lines = results.record.hypotheses, []
    for name in results.dataset.graph.hypotheses:
        own = {key: found for key, found in findings.items() if key == name or key.startswith(f"{name}[")}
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
