"""Figures of single parameters: prior against posterior, joint posteriors and traces."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cogspec.analysis.results import Results
from cogspec.inference.completer import Cells
from cogspec.inference.completion import prior_completer
from cogspec.ir.primitives import Array
from cogspec.model.graph import Node
from cogspec.passes.prune import gather_evidence
from cogspec.render.plots import densities
from cogspec.render.plots.axes import Axis
from cogspec.render.plots.densities import is_skewed, on_scale
from cogspec.render.plots.figure import Figure, Key
from cogspec.render.plots.panel import BLUE, INK, PALETTE, Panel

_MOST_DENSITIES, _MOST_PAIRS, _MOST_TRACES = 28, 6, 9
_MOST_COMPUTED = 4
"""Cells of a deterministic node. With more it has only intervals."""
_PRIOR_DRAWS, _PRIOR_NUMBERS = 40_000, 1_000_000
_MOST_DOTS, _TRACE_POINTS = 1500, 300


@dataclass(frozen=True, eq=False)
class Element:
    node: Node
    position: int
    name: str
    draws: Array


def kept_draws(results: Results) -> dict[str, Cells]:
    """With those of the large nodes, which are thinned."""
    return results.groups["posterior_thinned"].nodes | results.groups["posterior"].nodes


def parameter_nodes(results: Results) -> list[Node]:
    """The nodes whose pooled draws mean something, without those on the data's rows."""
    graph, stored = results.dataset.graph, kept_draws(results)
    return [
        node
        for name, node in graph.nodes.items()
        if name in stored
        and name not in results.record.unidentified
        and not node.is_observed
        and not graph.plates.has_rows(node.plates)
    ]


def _elements(results: Results, node: Node) -> list[Element]:
    cells = kept_draws(results)[node.name]
    return [
        Element(node, position, results.dataset.element(node.name, position), draws)
        for position, draws in zip(cells.positions.tolist(), cells.values, strict=True)
    ]


def leading_elements(results: Results, nodes: list[Node], most: int) -> list[Element]:
    """Whole nodes, the smallest first, until there are enough; then in the order of the model."""
    chosen, count = set(), 0
    for node in sorted(nodes, key=lambda node: (results.dataset.domain(node.name).size, not node.dist)):
        if count + (size := results.dataset.domain(node.name).size) <= most:
            chosen.add(node.name)
            count += size
    if not chosen:
        return [element for node in nodes[:most] for element in _elements(results, node)[: max(1, most // len(nodes))]]
    return [element for node in nodes if node.name in chosen for element in _elements(results, node)]


def _prior_draws(results: Results, names: set[str]) -> dict[str, Array]:
    """Drawn afresh, since the thousand that a fit keeps would make a flat prior look lumpy."""
    dataset = results.dataset
    drawn = {name for own in names for name in (own, *dataset.graph.ancestors(own)) if dataset.graph.nodes[name].dist}
    count = min(_PRIOR_DRAWS, _PRIOR_NUMBERS // max(1, sum(dataset.domain(name).size for name in drawn | names)))
    stored = results.groups["prior"]
    if count < 2 * stored.draws.size:
        return {name: stored.nodes[name].values for name in names if name in stored.nodes}
    wanted = {name: np.arange(dataset.domain(name).size) for name in sorted(names)}
    found = prior_completer(gather_evidence(dataset)).complete({}, count, wanted, np.random.default_rng(0))
    return {name: cells.values for name, cells in found.items()}


def prior_and_posterior(results: Results) -> Iterator[Figure]:
    nodes = [node for node in parameter_nodes(results) if not node.level_of and not is_membership(node)]
    nodes = [node for node in nodes if node.dist or results.dataset.domain(node.name).size <= _MOST_COMPUTED]
    if not (elements := leading_elements(results, nodes, _MOST_DENSITIES)):
        return
    priors, panels = _prior_draws(results, {element.node.name for element in elements}), []
    size = (194, 96) if len(elements) > 3 else (260, 150)
    for element in elements:
        prior = priors[element.node.name][element.position] if element.node.name in priors else np.zeros(0)
        make = densities.count_panel if element.node.is_discrete else densities.density_panel
        panels.append(make(element.name, prior, element.draws, size))
    caption = "Both are densities on the same scale, so a prior much wider than its posterior lies low and flat."
    yield Figure("prior-posterior", "Prior and posterior", caption, panels, densities.KEYS)


def is_membership(node: Node) -> bool:
    return bool(node.level_of) or (bool(node.draws) and all(draw.family.name == "Bernoulli" for draw in node.draws))


def _scatter(
    title: str, names: tuple[str, str], x: Array, y: Array, size: tuple[int, int] = (210, 190)
) -> tuple[Panel, Array, Array]:
    axes, scaled = [], []
    for name, draws in zip(names, (x, y), strict=True):
        scaled.append(on_scale(draws, is_log := is_skewed(draws)))
        ends = np.quantile(np.nan_to_num(scaled[-1], nan=scaled[-1].flat[0]), [0.001, 0.999])
        axes.append(Axis.around(ends, title=name, is_log=is_log))
    return Panel(title, axes[0], axes[1], *size), scaled[0], scaled[1]


def joint_posteriors(results: Results) -> Iterator[Figure]:
    nodes = [node for node in parameter_nodes(results) if node.dist and not is_membership(node)]
    nodes = [node for node in nodes if node.name in results.groups["posterior"].nodes]
    sizes = {node.name: results.dataset.domain(node.name).size for node in nodes}
    elements = leading_elements(results, [node for node in nodes if sizes[node.name] <= 3], 12)
    if len(elements := [element for element in elements if np.ptp(element.draws) > 0]) > 1:
        ranks = np.asarray(np.corrcoef([np.argsort(np.argsort(element.draws)) for element in elements]))
        pairs = sorted(combinations(range(len(elements)), 2), key=lambda pair: -abs(ranks[pair]))
        panels = []
        for a, b in pairs[:_MOST_PAIRS]:
            title = f"rank correlation {ranks[a, b]:z.2f}".replace("-", "−")
            panel, x, y = _scatter(title, (elements[a].name, elements[b].name), elements[a].draws, elements[b].draws)
            step = -(-x.size // _MOST_DOTS)
            panel.dots(x[::step], y[::step], BLUE, 3, 0.25)
            panels.append(panel)
        caption = "Each dot is one draw." + " These are the most correlated pairs." * (len(pairs) > _MOST_PAIRS)
        yield Figure("joint", "Joint posteriors", caption, panels)
    for plates in dict.fromkeys(node.plates for node in nodes if node.plates):
        if len(alike := [node for node in nodes if node.plates == plates]) > 1 and sizes[alike[0].name] > 3:
            yield _joint_by_level(results, alike)


def _joint_by_level(results: Results, nodes: list[Node]) -> Figure:
    domain, stored = results.dataset.domain(nodes[0].name), results.groups["posterior"].nodes
    is_few, where, panels = domain.size <= len(PALETTE), " and ".join(domain.plates), []
    pairs = list(combinations(nodes, 2))[:_MOST_PAIRS]
    size = (210, 190) if len(pairs) > 2 else (340, 280)
    for first, second in pairs:
        x, y = (stored[node.name].values for node in (first, second))
        if is_few:
            panel, x, y = _scatter("", (first.name, second.name), x, y, size)
            step = -(-x.size // (2 * _MOST_DOTS))
            # The widest clouds go behind.
            for level in np.argsort(-x.std(axis=1) * y.std(axis=1)):
                panel.dots(x[level, ::step], y[level, ::step], PALETTE[level], 3, 0.35)
        else:
            panel, x, y = _scatter("", (first.name, second.name), np.median(x, axis=1), np.median(y, axis=1), size)
            panel.dots(x, y, BLUE, 5 if domain.size < 200 else 3, 0.6)
        panels.append(panel)
    keys = [Key(domain.label(level), PALETTE[level], "dot") for level in range(domain.size)] if is_few else []
    caption = "Each dot is one draw." if is_few else f"Each dot is the posterior medians of one {where}."
    return Figure(f"joint-{'-'.join(domain.plates)}", f"Joint posteriors by {where}", caption, panels, keys)


def traces(results: Results) -> Iterator[Figure]:
    record, graph, stored = results.record, results.dataset.graph, results.groups["posterior"].nodes
    rows = [row for row in results.rows if row.node in stored and graph.nodes[row.node].dist]
    cells = (
        draws for name in graph.nodes if name in stored and graph.nodes[name].dist for draws in stored[name].values
    )
    worst: dict[str, list[tuple[float, str, Array]]] = {}
    for row, draws in zip(rows, cells, strict=True):
        node = graph.nodes[row.node]
        if np.isfinite(row.figures["rhat"]) and not node.is_observed and not is_membership(node):
            worst.setdefault(row.node, []).append((row.figures["rhat"], row.name, draws))
    series = sorted((max(own, key=lambda item: item[0]) for own in worst.values()), key=lambda item: -item[0])
    shown = [(f"{name}, R-hat {rhat:.3f}", draws) for rhat, name, draws in series[: _MOST_TRACES - 1]]
    if not results.positions.size:
        return
    step, diverged, panels = -(-record.draws // _TRACE_POINTS), np.nonzero(results.stats["diverging"])[1] + 1, []
    for title, draws in [("log density", results.stats["lp"]), *shown]:
        chains = on_scale(draws, is_log := is_skewed(draws)).reshape(record.chains, -1)[:, ::step]
        panel = Panel(title, Axis(0, record.draws, "draw"), Axis.around(chains, is_log=is_log), 236, 90)
        for chain, values in enumerate(chains[: len(PALETTE)]):
            panel.line(np.arange(values.size) * step + 1, values, PALETTE[chain], 0.6, 0.75)
        foot = panel.y.low + 0.07 * (panel.y.high - panel.y.low)
        panel.segments((np.unique(diverged), panel.y.low), (np.unique(diverged), foot), INK, 1)
        panels.append(panel)
    keys = [Key(f"chain {chain + 1}", colour, "line") for chain, colour in enumerate(PALETTE[: record.chains])]
    caption = "Of each node, the cell with the largest R-hat. Chains that have mixed overlap and do not drift."
    yield Figure("traces", "Traces", caption + " Black ticks mark divergences." * bool(diverged.size), panels, keys)
