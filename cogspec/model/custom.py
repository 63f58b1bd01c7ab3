"""Turns an entry of `distributions:` into a family like the built-in ones."""

from collections.abc import Mapping

from cogspec.errors import InputError, blame
from cogspec.ir.core import Op, const
from cogspec.ir.functions import ELEMENTARY, where
from cogspec.ir.ranges import is_finite
from cogspec.model import terms
from cogspec.model.distributions import BUILT_IN
from cogspec.model.distributions.family import Family, Interval, Parameters
from cogspec.model.distributions.scalar import gated
from cogspec.model.expressions import Scope
from cogspec.model.plates import Plates
from cogspec.model.terms import Term
from cogspec.spec.loader import Spec
from cogspec.spec.parser import is_name


def custom_family(spec: Spec, name: str) -> Family:
    entry = spec.document.distributions[name]
    with blame(spec.places.key("distributions", name)):
        if name in BUILT_IN or not is_name(name):
            raise InputError(f"'{name}' cannot name a new distribution: it is built in, or not a plain name")
        names = ["x", *entry.parameters]
        if len(set(names)) < len(names) or not all(map(is_name, names)):
            raise InputError(f"the parameters of {name} must be distinct plain names other than x, which is the value")

    def resolve(text: str, visible: list[str], *path: str) -> Term:
        scope = Scope(Plates(), visible, lambda node, place: terms.NodeValue(frozenset(), None, node, place))
        term = scope.number(spec.expression(text, "distributions", name, *path))
        if any(isinstance(part, terms.IsMissing) for part in terms.walk(term)):
            raise InputError(
                "missing() has no meaning in a distribution", spec.places.value("distributions", name, *path)
            )
        return term

    logpdf = resolve(entry.logpdf, names, "logpdf")
    lower, upper = (
        None if text is None else resolve(text, entry.parameters, "support", side)
        for side, text in (("lower", entry.support.lower), ("upper", entry.support.upper))
    )

    def log_density(x: Op, p: Parameters) -> Op:
        value = _compute(logpdf, {"x": x, **vars(p)})
        return where(value < float("inf"), value, -float("inf"))

    def support(p: Parameters) -> Interval:
        return None if lower is None else _compute(lower, vars(p)), None if upper is None else _compute(upper, vars(p))

    return Family(name, ", ".join(entry.parameters), log_density, support=support, discrete=entry.support.discrete)


def _compute(term: Term, values: Mapping[str, Op]) -> Op:
    match term:
        case terms.Constant():
            return const(term.value, literal=True)
        case terms.NodeValue():
            return values[term.node]
        case terms.Choose():
            condition = ELEMENTARY["!="](_compute(term.condition, values), 0.0)
            return where(condition, _branch(term.then, values, condition), _branch(term.otherwise, values, ~condition))
    assert isinstance(term, terms.Apply)
    return ELEMENTARY[term.function](*(_compute(operand, values) for operand in term.operands))


def _branch(term: Term, values: Mapping[str, Op], taken: Op) -> Op:
    if not any(isinstance(part, terms.Choose) for part in terms.walk(term)):
        plain = _compute(term, values)
        if is_finite(plain.range):
            return plain
    return _compute(term, {name: gated(taken, value) for name, value in values.items()})
