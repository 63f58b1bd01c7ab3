"""The recorded runs as Markdown: times, ratios, and any peer whose posterior differs from cogspec's."""

import math
from collections import defaultdict
from dataclasses import dataclass
from statistics import geometric_mean, linear_regression, median

from peers.suite import CASES, GROUPS
from peers.timing import EXPERT, OWN, PEERS, has_cache

COMPILING = tuple(filter(has_cache, PEERS))
TOOLS = ("cogspec", *PEERS, EXPERT, *list(OWN)[1:])

type Row = dict[str, "Cell"]


@dataclass(frozen=True)
class Cell:
    """One tool's runs of one model, over seeds. A run that did not converge counts as slower than any that did."""

    runs: list[dict]

    @property
    def middle(self) -> list[dict]:
        ordered = sorted(self.runs, key=lambda run: (run["status"] in ("unconverged", "failed"), run["seconds"]))
        return ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]

    @property
    def status(self) -> str:
        return next((run["status"] for run in self.middle[::-1] if run["status"] != "converged"), "converged")

    @property
    def is_timed(self) -> bool:
        return self.status in ("converged", "stopped")

    @property
    def seconds(self) -> float:
        return median(run["seconds"] for run in self.middle)

    def time_text(self) -> str:
        texts = {"converged": f"{self.seconds:.1f}", "stopped": f"over {math.floor(self.seconds)}"}
        return texts.get(self.status, "failed" if self.status == "failed" else "not converged")

    def cost_text(self) -> str:
        if self.status != "converged":
            return ""
        rate = median(run["ess"] / run["seconds"] for run in self.middle)
        return f"{rate:.{0 if rate >= 10 else 1}f} / {median(run['megabytes'] for run in self.middle):.0f}"


@dataclass(frozen=True)
class Ratio:
    value: float
    is_bound: bool

    def __str__(self) -> str:
        return f"{'over ' * self.is_bound}{self.value:.2f}"


def rows(records: list[dict], run: str) -> dict[tuple[str, float], Row]:
    """JAGS has no cache, so its runs stand in both tables."""
    found = defaultdict(lambda: defaultdict(lambda: Cell([])))
    for record in sorted(records, key=lambda record: (list(CASES).index(record["model"]), record["size"])):
        if record["run"] == run or not has_cache(record["tool"]):
            found[record["model"], record["size"]][record["tool"]].runs.append(record)
    return {key: dict(row) for key, row in found.items()}


def ratio(row: Row, peers: tuple[str, ...], own: str = "cogspec") -> Ratio | None:
    """How many times longer the fastest of the peers took."""
    timed = [row[peer] for peer in peers if peer in row and row[peer].is_timed]
    if not timed or own not in row or row[own].status != "converged":
        return None
    best = min(timed, key=lambda cell: cell.seconds)
    return Ratio(best.seconds / row[own].seconds, best.status == "stopped")


def _markdown(title: str, header: list[str], lines: list[list]) -> str:
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in [header, ["---"] * len(header), *lines])
    return f"### {title}\n\n{table}\n\n" if lines else ""


def _by_model(title: str, table: dict, text, ratios: dict[str, tuple[str, ...]]) -> str:
    tools = [tool for tool in TOOLS if any(tool in row for row in table.values())]
    lines = [
        [model if size == 1 else f"{model} at size {size:g}"]
        + [text(row[tool]) if tool in row else "" for tool in tools]
        + [ratio(row, peers) or "" for peers in ratios.values()]
        for (model, size), row in table.items()
    ]
    return _markdown(title, ["model", *tools, *ratios], lines)


def _mean_line(title: str, table: dict, models: list[str], peers: tuple[str, ...], own: str = "cogspec") -> list:
    ratios = {model: ratio(table.get((model, 1), {}), peers, own) for model in models}
    known = {model: found for model, found in ratios.items() if found}
    if not known:
        return []
    mean = Ratio(geometric_mean(found.value for found in known.values()), any(r.is_bound for r in known.values()))
    behind = [f"{model} ({found})" for model, found in known.items() if found.value < 1]
    return [title, mean, ", ".join(behind) or "none", ", ".join(model for model in models if model not in known)]


def _targets(first: dict, repeat: dict) -> str:
    small, large = GROUPS["small"], GROUPS["large"]
    pooled = [name for name, case in CASES.items() if case.has_expert]
    lines = [
        _mean_line("first run: fastest of Stan, PyMC and NumPyro", first, small, COMPILING),
        _mean_line("first run: JAGS", first, small, ("jags",)),
        _mean_line("repeat run, without rate: fastest of all four", repeat, [n for n in small if n != "rate"], PEERS),
        _mean_line("repeat run: JAGS on pooled trials", repeat, pooled, (EXPERT,)),
        _mean_line("large models, first run: fastest of all four", first, large, PEERS),
        _mean_line("large models, repeat run: fastest of all four", repeat, large, PEERS),
        _mean_line("learning and diffusion, first run: Stan", first, GROUPS["trials"], ("stan",)),
        _mean_line("PyMC backend, first run: plain PyMC", first, small, ("pymc",), "cogspec-pymc"),
        _mean_line("PyMC backend, repeat run: plain PyMC", repeat, small, ("pymc",), "cogspec-pymc"),
    ]
    header = ["against", "geometric mean", "cogspec is behind on", "no ratio for"]
    return _markdown("The peer's time over cogspec's", header, [line for line in lines if line])


def _growth(tables: dict[str, dict]) -> str:
    lines = []
    for run, table in tables.items():
        points = defaultdict(dict)
        for (model, size), row in table.items():
            if "cogspec" in row and row["cogspec"].status == "converged":
                points[model][math.log(size)] = math.log(row["cogspec"].seconds)
        for model, logs in points.items():
            if len(logs) > 1:
                lines.append([model, run, f"{linear_regression(list(logs), list(logs.values())).slope:.2f}"])
    return _markdown("Growth of cogspec's time with the trials", ["model", "run", "exponent (1 is linear)"], lines)


def disagreements(own: dict, peer: dict) -> list[str]:
    """The parameters whose means differ by more than four Monte Carlo errors and a twentieth of an sd."""
    return [
        name
        for name in sorted(own["parameters"].keys() & peer["parameters"].keys())
        # cogspec also lists subjects without data, who come last.
        if any(
            abs(mean - other_mean) > max(sd, other_sd) * (4 * math.sqrt(1 / ess + 1 / other_ess) + 0.05)
            for (mean, sd, ess), (other_mean, other_sd, other_ess) in zip(
                own["parameters"][name], peer["parameters"][name], strict=False
            )
        )
    ]


def _agreement(records: list[dict]) -> str:
    good = [record for record in records if record["status"] == "converged"]
    own = {(record["model"], record["size"]): record for record in good if record["tool"] == "cogspec"}
    pairs = [
        (own[key], peer) for peer in good if peer["tool"] != "cogspec" and (key := (peer["model"], peer["size"])) in own
    ]
    lines = [
        [peer["model"], peer["tool"], peer["run"], peer["seed"], ", ".join(names)]
        for ours, peer in pairs
        if (names := disagreements(ours, peer))
    ]
    flagged = _markdown("Posterior means that differ from cogspec's", ["model", "tool", "run", "seed", "in"], lines)
    return f"{flagged}{len(pairs) - len(lines)} of {len(pairs)} other converged runs have cogspec's posterior means."


def report(records: list[dict]) -> str:
    first, repeat = rows(records, "first"), rows(records, "repeat")
    first_ratios = {"fastest of Stan, PyMC, NumPyro / cogspec": COMPILING, "JAGS / cogspec": ("jags",)}
    return (
        _by_model("First run, seconds", first, Cell.time_text, first_ratios)
        + _by_model("Repeat run, seconds", repeat, Cell.time_text, {"fastest of all four / cogspec": PEERS})
        + _targets(first, repeat)
        + _growth({"first": first, "repeat": repeat})
        + _by_model("First run, smallest ESS a second / MB of the largest process", first, Cell.cost_text, {})
        + _by_model("Repeat run, smallest ESS a second / MB of the largest process", repeat, Cell.cost_text, {})
        + _agreement(records)
    )
