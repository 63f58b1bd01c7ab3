"""The distributions of BUGS and JAGS, as distributions of a spec."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cogspec.bugs.functions import filled, require_count
from cogspec.bugs.tree import Blank, Call, Counter, Expression, Loop, Number, Reduce, call
from cogspec.bugs.vectors import Expander, Vector, length_of
from cogspec.errors import InputError, blame, suggest

type Bounds = tuple[Expression | None, Expression | None]


class Entry(NamedTuple):
    parameters: str
    family: str
    arguments: dict[str, str]
    """The spec's arguments, in terms of the parameters."""


SCALARS = {
    "dnorm": Entry("mu tau", "Normal", {"mean": "mu", "precision": "tau"}),
    "dlnorm": Entry("mu tau", "LogNormal", {"mu": "mu", "precision": "tau"}),
    "dt": Entry("mu tau k", "StudentT", {"df": "k", "location": "mu", "scale": "1 / sqrt(tau)"}),
    "dlogis": Entry("mu tau", "Logistic", {"location": "mu", "scale": "1 / tau"}),
    "ddexp": Entry("mu tau", "Laplace", {"location": "mu", "rate": "tau"}),
    "dunif": Entry("a b", "Uniform", {"lower": "a", "upper": "b"}),
    "dbeta": Entry("a b", "Beta", {"a": "a", "b": "b"}),
    "dgamma": Entry("a b", "Gamma", {"shape": "a", "rate": "b"}),
    "dexp": Entry("b", "Exponential", {"rate": "b"}),
    "dchisqr": Entry("k", "ChiSquared", {"df": "k"}),
    "dweib": Entry("a b", "Weibull", {"shape": "a", "scale": "b^(-1 / a)"}),
    "dpar": Entry("a c", "Pareto", {"shape": "a", "lower": "c"}),
    "ShiftedWald": Entry("v a t", "ShiftedWald", {"drift": "v", "boundary": "a", "shift": "t"}),
    "dwiener": Entry("a t b v", "Wiener", {"drift": "v", "boundary": "a", "bias": "b", "shift": "t"}),
    "dbern": Entry("p", "Bernoulli", {"p": "p"}),
    "dbin": Entry("p n", "Binomial", {"n": "n", "p": "p"}),
    "dbetabin": Entry("a b n", "BetaBinomial", {"n": "n", "a": "a", "b": "b"}),
    "dpois": Entry("mu", "Poisson", {"rate": "mu"}),
    "dnegbin": Entry("p k", "NegativeBinomial", {"mean": "k * (1 - p) / p", "dispersion": "k"}),
}
OWN_DISTRIBUTIONS = {
    "Laplace": {"parameters": ["location", "rate"], "logpdf": "log(rate / 2) - rate * abs(x - location)"},
    "Pareto": {
        "parameters": ["shape", "lower"],
        "support": {"lower": "lower"},
        "logpdf": "log(shape) + shape * log(lower) - (shape + 1) * log(x)",
    },
}
JOINT = {"dmulti": "Multinomial", "ddirch": "Dirichlet", "dmnorm": "MvNormal", "dmnorm.vcov": "MvNormal"}
ALIASES = {"dbinom": "dbin", "dchisq": "dchisqr", "ddirich": "ddirch", "dnbinom": "dnegbin", "dweibull": "dweib"}

_DISCRETE = ("Bernoulli", "Binomial", "BetaBinomial", "Poisson", "NegativeBinomial", "Categorical", "Multinomial")
_REFUSED = {
    "dwish": "a spec has no Wishart prior; LKJ on the correlations, with a prior on each sd, is a different model",
    "dflat": "dflat is improper, and every prior in a spec is a distribution",
    "dsum": "a spec cannot observe a sum of unknowns",
}


@dataclass(frozen=True)
class Law:
    family: str
    arguments: Mapping[str, Expression]
    joint: Expression | None = None
    """The counter along which cells are drawn together."""
    inner: Loop | None = None
    """Runs over a Categorical's levels, a matrix's second axis or the cut points of `dinterval`."""
    truncation: Bounds = (None, None)
    censoring: Bounds = (None, None)
    censored_when: Expression | None = None
    limits: Bounds = (None, None)
    """Those of `I(a, b)`, until it is settled whether they truncate or censor."""

    @property
    def is_discrete(self) -> bool:
        return self.family in _DISCRETE

    def is_inside(self, argument: str) -> bool:
        """Whether the argument varies along the inner loop."""
        return self.inner is not None and argument in ("p", "cov", "precision", "cut")

    def expressions(self) -> Iterator[Expression]:
        """Those that vary along the inner loop come as sums over it, which say what they read."""
        for name, value in self.arguments.items():
            yield Reduce("sum", self.inner, value) if self.inner and self.is_inside(name) else value
        yield from filter(None, (*self.truncation, *self.censoring, self.censored_when, *self.limits))

    def changed(self, change: Callable[[Expression], Expression]) -> "Law":
        def pair(bounds: Bounds) -> Bounds:
            return bounds[0] and change(bounds[0]), bounds[1] and change(bounds[1])

        inner = self.inner and replace(self.inner, first=change(self.inner.first), last=change(self.inner.last))
        return Law(
            self.family,
            {name: change(value) for name, value in self.arguments.items()},
            self.joint and change(self.joint),
            inner,
            pair(self.truncation),
            pair(self.censoring),
            self.censored_when and change(self.censored_when),
            pair(self.limits),
        )


def law_of(expander: Expander, written: Call, bounds: Call | None, loops: Sequence[Loop]) -> Law:
    """`loops` run over the cells on the left of the statement, if it has several."""
    name = ALIASES.get(written.function, written.function)
    with blame(written.position):
        law = _joint(expander, name, written, loops[0]) if name in JOINT else _of_one_cell(expander, name, written)
    if bounds is None:
        return law
    with blame(bounds.position):
        require_count(bounds.function, bounds.arguments, 2)
        if name not in SCALARS or name == "dwiener":
            raise InputError(f"a spec cannot put bounds on {name}")
        lower, upper = (None if isinstance(end, Blank) else expander.scalar(end) for end in bounds.arguments)
    return replace(law, truncation=(lower, upper)) if bounds.function == "T" else replace(law, limits=(lower, upper))


def _of_one_cell(expander: Expander, name: str, written: Call) -> Law:
    if name in ("dcat", "dinterval"):
        require_count(name, written.arguments, 1 if name == "dcat" else 2)
        vector = expander.of_rank(expander.vector(written.arguments[-1]), 1)
        inner = replace(expander.new_loop(length_of(vector.loops[0])), bound_name=vector.loops[0].bound_name)
        if name == "dcat":
            return Law("Categorical", {"p": _normalised(vector, inner)}, inner=inner)
        return Law(name, {"value": expander.scalar(written.arguments[0]), "cut": vector.along([inner])}, inner=inner)
    if name not in SCALARS:
        message = _REFUSED.get(name, f"the distribution {name} has no counterpart in a spec")
        raise InputError(message, hint=None if name in _REFUSED else suggest(name, [*SCALARS, *JOINT, "dcat"]))
    entry = SCALARS[name]
    require_count(name, written.arguments, len(entry.parameters.split()))
    values = dict(zip(entry.parameters.split(), map(expander.scalar, written.arguments), strict=True))
    arguments = {key: filled(formula, values) for key, formula in entry.arguments.items()}
    if name == "dt" and values["tau"] == Number(1):
        arguments["scale"] = Number(1)
    if name == "dt" and values["k"] == Number(1):
        return Law("Cauchy", {key: arguments[key] for key in ("location", "scale")})
    return Law(entry.family, arguments)


def _normalised(weights: Vector, loop: Loop) -> Expression:
    return call("normalize", weights.along([loop]), weights.reduced("sum"), Counter(loop.counter))


def _joint(expander: Expander, name: str, written: Call, loop: Loop) -> Law:
    require_count(name, written.arguments, 1 if name == "ddirch" else 2)
    vector, joint = expander.of_rank(expander.vector(written.arguments[0]), 1), Counter(loop.counter)
    first = expander.matched(vector, [loop])
    if name == "ddirch":
        return Law(JOINT[name], {"a": first}, joint)
    if name == "dmulti":
        return Law(JOINT[name], {"p": _normalised(vector, loop), "n": expander.scalar(written.arguments[1])}, joint)
    inner = expander.new_loop(loop.last, loop.first)
    matrix = expander.matched(expander.vector(written.arguments[1]), [loop, inner])
    return Law(JOINT[name], {"mean": first, "precision" if name == "dmnorm" else "cov": matrix}, joint, inner)
