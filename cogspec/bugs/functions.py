"""The elementwise functions of BUGS and JAGS, in terms of those that a spec has."""

from collections.abc import Mapping, Sequence
from functools import cache

from cogspec.bugs.parser import parse_expression
from cogspec.bugs.tree import Call, Expression, Read, rewritten
from cogspec.errors import InputError

_SAME = {
    **dict.fromkeys(["+", "-", "*", "/", "^", "<", "<=", ">", ">=", "==", "!="], 2),
    **dict.fromkeys(["neg", "exp", "log", "sqrt", "abs", "sin", "cos", "arctan", "tanh"], 1),
    **dict.fromkeys(["logit", "probit", "step", "cut"], 1),
    "ifelse": 3,
}
_FORMULAS = {
    "&&": ("a b", "and(a, b)"),
    "||": ("a b", "or(a, b)"),
    "!": ("a", "not(a)"),
    "%%": ("a b", "a - b * floor(a / b)"),
    "%/%": ("a b", "floor(a / b)"),
    "pow": ("a b", "a^b"),
    "equals": ("a b", "a == b"),
    "ilogit": ("x", "logistic(x)"),
    "phi": ("x", "Phi(x)"),
    "cloglog": ("p", "log(-log(1 - p))"),
    "icloglog": ("x", "1 - exp(-exp(x))"),
    "loggam": ("x", "lgamma(x)"),
    "logfact": ("n", "lgamma(n + 1)"),
    "round": ("x", "floor(x + 0.5)"),
    "trunc": ("x", "sign(x) * floor(abs(x))"),
    "tan": ("x", "sin(x) / cos(x)"),
    "atan": ("x", "arctan(x)"),
    **dict.fromkeys(["arcsin", "asin"], ("x", "2 * arctan(x / (1 + sqrt(1 - x^2)))")),
    **dict.fromkeys(["arccos", "acos"], ("x", "2 * arctan(sqrt(1 - x) / sqrt(1 + x))")),
    "sinh": ("x", "(exp(x) - exp(-x)) / 2"),
    "cosh": ("x", "(exp(x) + exp(-x)) / 2"),
    "pnorm": ("x mu tau", "Phi((x - mu) * sqrt(tau))"),
    "qnorm": ("p mu tau", "mu + probit(p) / sqrt(tau)"),
    "dnorm": ("x mu tau", "sqrt(tau / 6.283185307179586) * exp(-tau * (x - mu)^2 / 2)"),
    "logdensity.norm": ("x mu tau", "(log(tau / 6.283185307179586) - tau * (x - mu)^2) / 2"),
    "plogis": ("x mu tau", "logistic((x - mu) * tau)"),
    "pexp": ("x rate", "1 - exp(-rate * max(x, 0))"),
    "dbin": ("k p n", "exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)) * p^k * (1 - p)^(n - k)"),
}
ELEMENTWISE = (*_SAME, *_FORMULAS)

_parsed = cache(parse_expression)


def filled(formula: str, values: Mapping[str, Expression]) -> Expression:
    """The formula with expressions in place of its names."""
    return rewritten(_parsed(formula), lambda part: values[part.name] if isinstance(part, Read) else part)


def require_count(name: str, arguments: Sequence[object], count: int) -> None:
    if len(arguments) != count:
        raise InputError(f"{name} takes {count} argument{'s' * (count != 1)}, and has {len(arguments)} here")


def elementwise(name: str, arguments: Sequence[Expression]) -> Expression:
    if name in _SAME:
        require_count(name, arguments, _SAME[name])
        return Call(name, tuple(arguments))
    names, formula = _FORMULAS[name]
    require_count(name, arguments, len(names.split()))
    return filled(formula, dict(zip(names.split(), arguments, strict=True)))
