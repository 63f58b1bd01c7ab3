"""The model as written, evaluated cell by cell in SciPy. It shares no code with the compiler."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import oracle_laws as laws
from oracle_terms import Interpreter
from scipy import special, stats

from cogspec.model import terms

INF = math.inf


class _Unassigned(Exception):
    """A summed cell was read before it had a value."""


@dataclass(frozen=True)
class Table:
    """Log weights, with an axis for each of the cells."""

    cells: tuple
    weights: np.ndarray


def product(tables):
    cells = tuple(sorted({cell for table in tables for cell in table.cells}))
    weights = np.zeros((1,) * len(cells))
    for table in tables:
        sizes = dict(zip(table.cells, table.weights.shape, strict=True))
        weights = weights + table.weights.reshape([sizes.get(cell, 1) for cell in cells])
    return Table(cells, weights)


class Oracle:
    """`given` has the values of latent cells, and `summed` the values that each summed cell runs through.

    Both are keyed by (node, position). A cell in neither, without data, has no factor, and reading it is an error.
    `spans` replaces the density of a summed cell at each of its values by the probability of a range.
    """

    def __init__(self, dataset, given, summed=None, spans=None):
        self.dataset, self.summed, self.spans = dataset, summed or {}, spans or {}
        self.model = Interpreter(dataset, self._read)
        self.values, self.assigned, self.censored = dict(given), {}, set()
        for node in dataset.graph.stochastic:
            for cell, value in enumerate(dataset.observed[node.name].values if node.is_observed else ()):
                if node.censoring and self.model.value(node.censoring.when, self.model.places(node.name)[cell]):
                    self.censored.add((node.name, cell))
                elif not math.isnan(value):
                    self.values[node.name, cell] = value

    def _read(self, *cell):
        if cell not in self.summed:
            return self.values[cell], False
        if cell not in self.assigned:
            raise _Unassigned(cell)
        return self.assigned[cell], True

    def log_density(self):
        """With the summed cells eliminated one at a time, those in the fewest factors first."""
        tables = self.tables()
        holding = {cell: [] for cell in self.summed}
        for index, table in enumerate(tables):
            for cell in table.cells:
                holding[cell].append(index)
        for cell in sorted(holding, key=lambda cell: len(holding[cell])):
            joined = product([tables[index] for index in holding[cell] if tables[index]])
            for index in holding[cell]:
                tables[index] = None
            rest = tuple(other for other in joined.cells if other != cell)
            for other in rest:
                holding[other].append(len(tables))
            tables.append(Table(rest, special.logsumexp(joined.weights, axis=joined.cells.index(cell))))
        return math.fsum(float(table.weights) for table in tables if table)

    def joint(self):
        """The log weight of every combination of the summed cells' values."""
        return product(self.tables())

    def tables(self):
        with np.errstate(all="ignore"):
            return [self._tabulate(factor) for node in self.dataset.graph.stochastic for factor in self._factors(node)]

    def _tabulate(self, factor):
        cells = ()
        while True:
            weights = []
            try:
                for values in itertools.product(*(self.summed[cell] for cell in cells)):
                    self.assigned = dict(zip(cells, values, strict=True))
                    weights.append(factor())
            except _Unassigned as needed:
                cells = tuple(sorted([*cells, *needed.args]))
            else:
                return Table(cells, np.reshape(weights, [len(self.summed[cell]) for cell in cells]))

    def _factors(self, node):
        elements = {}
        for cell, place in enumerate(self.model.places(node.name)):
            key = tuple(level for plate, level in place.items() if plate not in node.joint_plates)
            elements.setdefault(key, []).append((node.name, cell))
        for cells in elements.values():
            if any(cell in self.values or cell in self.summed or cell in self.censored for cell in cells):
                yield partial(self._factor, node, cells)

    def _factor(self, node, cells):
        places = [self.model.places(node.name)[position] for _, position in cells]
        draw = node.dist
        while isinstance(draw, terms.Choose):
            draw = draw.then if self.model.value(draw.condition, places[0]) else draw.otherwise
        if draw.family.name == "Categorical":
            return self._categorical(draw, places[0], self._read(*cells[0])[0])
        if draw.over:
            return self._vector(draw, places, np.array([self._read(*cell)[0] for cell in cells]))
        if node.ordered and np.any(np.diff([self._read(*cell)[0] for cell in cells]) < 0):
            return -INF
        each = [self._scalar(node, draw, place, cell) for place, cell in zip(places, cells, strict=True)]
        return sum(each) + math.log(math.factorial(len(cells)))

    def _bounds(self, bounds, place):
        pairs = zip(bounds, (-INF, INF), strict=True)
        return [limit if term is None else self.model.value(term, place) for term, limit in pairs]

    def _law(self, draw, place):
        arguments = {name: self.model.value(term, place) for name, term in draw.arguments.items()}
        if own := self.dataset.graph.spec.document.distributions.get(draw.family.name):
            bounds = own.support.lower, own.support.upper
            return laws.Formula(own.logpdf, bounds, own.support.discrete, tuple(arguments.items()))
        return laws.SCIPY[draw.family.name](**arguments)

    def _scalar(self, node, draw, place, cell):
        law, (lower, upper) = self._law(draw, place), self._bounds(node.truncation, place)
        normaliser = laws.log_mass(law, lower, upper)
        least, most = self._bounds(node.censoring.bounds, place) if cell in self.censored else (-INF, INF)
        x = self._read(*cell)[0] if cell in self.values or cell in self.summed else None
        if cell in self.spans:
            (least, most), x = self.spans[cell][x], None
        least, most = max(lower, least), min(upper, most)
        if normaliser == -INF:
            return -INF
        if x is None:
            return laws.log_mass(law, least, most) - normaliser
        if draw.family.name in ("Bernoulli", "Binomial") and least <= x <= most and law.arguments[-1] > 0.5:
            # One minus a chance that is close to 1 has lost its digits, so the failures are counted instead.
            *trials, _ = law.arguments
            failing = self.model.complement(draw.arguments["p"], place) if "p" in draw.names else 1 - law.arguments[-1]
            return laws.log_density(laws.Law(law.family, (*trials, failing)), (*trials, 1)[0] - x) - normaliser
        return laws.log_density(law, x) - normaliser if least <= x <= most else -INF

    def _categorical(self, draw, place, level):
        (plate,), p = draw.over, draw.arguments["p"]
        chances = {k: self.model.value(p, self.model.moved(place, plate, k)) for k in self.model.members(plate, place)}
        return np.log(chances.get(level, 0.0)) if _is_simplex(list(chances.values())) else -INF

    def _vector(self, draw, places, x):
        def along(name):
            return np.array([self.model.value(draw.arguments[name], place) for place in places])

        match draw.family.name:
            case "Permutation":
                return -math.log(math.factorial(x.size)) if sorted(x) == list(range(1, x.size + 1)) else -INF
            case "Dirichlet":
                return stats.dirichlet.logpdf(x, along("a")) if min(along("a")) > 0 else -INF
            case "Multinomial":
                n = along("n")[0] if "n" in draw.names else x.sum()
                terms = special.xlogy(x, along("p")) - special.gammaln(x + 1)
                return special.gammaln(n + 1) + terms.sum() if _is_simplex(along("p")) and n == x.sum() else -INF
            case "LKJ":
                return laws.lkj_log_density(x.reshape(math.isqrt(x.size), -1), along("eta")[0])
        matrix = self._matrix(draw, places)
        if "sd" in draw.names:
            np.fill_diagonal(matrix, 1)
            matrix = matrix * np.outer(along("sd"), along("sd")) * (min(along("sd")) > 0)
        is_valid = np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix).min() > 0
        return stats.multivariate_normal.logpdf(x, along("mean"), matrix) if is_valid else -INF

    def _matrix(self, draw, places):
        (over,), plates = draw.over, self.dataset.graph.plates
        term = draw.arguments.get("cov") or draw.arguments["corr"]
        axes = [plate for plate in term.plates if plates[plate].base == plates[over].base]
        pairs = itertools.product([place[over] for place in places], repeat=2)
        entries = [self.model.value(term, places[0] | dict(zip(axes, pair, strict=False))) for pair in pairs]
        return np.reshape(entries, (len(places), len(places)))


def _is_simplex(p):
    return min(p) >= 0 and abs(sum(p) - 1) < 1e-6
