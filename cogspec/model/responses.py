"""Lets a Wiener node generate its response as well as its time.

The joint density is split in two: the input that holds the response gets the chance of each bound as its
distribution, and the time keeps its density given the response. Simulation, prediction and missing responses then
need nothing special.
"""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from cogspec.errors import InputError
from cogspec.model import terms
from cogspec.model.distributions import vectors
from cogspec.model.distributions.counts import BERNOULLI
from cogspec.model.distributions.wiener import TIME_GIVEN_RESPONSE, UPPER_LOG_ODDS, WIENER
from cogspec.model.graph import Node
from cogspec.model.plates import Plates
from cogspec.model.terms import Draw, Term, call, constant

RESPONSE_HINT = (
    "let response= name an input of 0 and 1 on the same plates, such as `correct: {observed: answer == target}`, "
    'or compare an input that has two declared levels with a label, as in choice == "left"'
)


def with_responses(nodes: Mapping[str, Node], plates: Plates) -> dict[str, Node]:
    found = dict(nodes)
    for time in nodes.values():
        if not (diffusions := [draw for draw in time.draws if draw.family is WIENER]):
            continue
        if response := _response_of(time, diffusions, found, plates):
            assert time.dist
            dist = _dist_of(response, time, time.dist, plates)
            found[response.name] = replace(response, dist=dist)
            given = {draw: replace(draw, family=TIME_GIVEN_RESPONSE) for draw in diffusions}
            found[time.name] = replace(time, dist=_replaced(time.dist, given))
        elif len(diffusions) < len(time.draws) or any(time.truncation):
            message = "a Wiener that is truncated or mixed with another distribution must generate its response"
            raise InputError(message, time.position, node=time.name, hint=RESPONSE_HINT)
    return found


def _response_of(time: Node, diffusions: list[Draw], nodes: Mapping[str, Node], plates: Plates) -> Node | None:
    written = [draw.arguments["response"] for draw in diffusions]
    names = terms.nodes_in(*written)
    if len(names) != 1 or (node := nodes.get(names[0])) is None or set(node.plates) != set(time.plates):
        return None
    if node.dist and node.is_observed:
        message = f"Wiener is the joint density of the time and the response, so {node.name} would be counted twice"
        raise InputError(message, time.position, node=time.name, hint=f"leave out the dist of {node.name}")
    if node.level_of:
        is_plain = plates[node.level_of].declared_count == 2 and not any(
            isinstance(term, terms.Previous | terms.Along | terms.Pick) for term in terms.walk(*written)
        )
    else:
        is_plain = all(isinstance(_negated(term) or term, terms.NodeValue) for term in written)
    assert time.dist
    rest = [_replaced(time.dist, dict.fromkeys(written, constant(0))), *filter(None, time.truncation)]
    return node if node.is_input and is_plain and node.name not in _read_now(rest, nodes) else None


def _negated(term: Term) -> Term | None:
    match term:
        case terms.Apply(function="not", operands=(inner,)):
            return inner
        case terms.Apply(function="-", operands=(terms.Constant(value=1), inner)):
            return inner
    return None


def _read_now(roots: list[Term], nodes: Mapping[str, Node]) -> set[str]:
    found, pending = set[str](), terms.nodes_in(*roots, into_past=False)
    while pending:
        if (name := pending.pop()) not in found and name in nodes:
            found.add(name)
            pending += terms.nodes_in(*nodes[name].terms, into_past=False)
    return found


def _dist_of(response: Node, time: Node, dist: Term, plates: Plates) -> Term:
    """Under a branch that is not a diffusion, the response is a guess."""
    if isinstance(dist, terms.Choose):
        branches = (_dist_of(response, time, branch, plates) for branch in (dist.then, dist.otherwise))
        return terms.choose(dist.condition, *branches)
    if not isinstance(dist, Draw):
        return dist
    odds, is_upper = constant(0), constant(1)
    if dist.family is WIENER:
        *process, is_upper = dist.values
        limits = (bound or constant(sign * math.inf) for bound, sign in zip(time.truncation, (-1, 1), strict=True))
        odds = call(UPPER_LOG_ODDS, *process, *limits)
    if not (plate := response.level_of):
        odds = call("neg", odds) if _negated(is_upper) else odds
        return Draw(odds.plates, None, BERNOULLI, ("logit",), (odds,))
    level = terms.CurrentLevel(plates.closure([plate]), plate)
    is_upper = _replaced(is_upper, {term: level for term in terms.walk(is_upper) if isinstance(term, terms.NodeValue)})
    p = call("logistic", call("*", call("-", call("*", constant(2), is_upper), constant(1)), odds))
    valid = constant(1)
    if dist.family is WIENER:
        kept = plates[plate].ancestors
        uppers = terms.Along(is_upper.plates - {plate} | set(kept), None, "sum", is_upper, plate, kept, time.position)
        valid = call("==", uppers, constant(1))
    return Draw(p.plates - {plate}, plate, vectors.CATEGORICAL, ("p", "valid"), (p, valid), (plate,))


def _replaced(term: Term, replacements: Mapping[Any, Term]) -> Term:
    if term in replacements:
        return replacements[term]
    if not any(part in replacements for part in terms.walk(term)):
        return term
    changed: dict[str, Any] = {}
    for name, value in ((field.name, getattr(term, field.name)) for field in fields(term)):
        if isinstance(value, Term):
            changed[name] = _replaced(value, replacements)
        elif isinstance(value, tuple):
            changed[name] = tuple(_replaced(item, replacements) if isinstance(item, Term) else item for item in value)
    new = replace(term, **changed)
    return replace(new, plates=term.plates | terms.varying(*terms.parts(new))) if not terms.draws_of(new) else new
