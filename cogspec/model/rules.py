"""The rules that a node must follow beyond those of its expressions."""

from cogspec.errors import InputError, listing
from cogspec.model import terms
from cogspec.model.distributions import vectors
from cogspec.model.distributions.family import Family
from cogspec.model.graph import Node, is_discrete_draw
from cogspec.model.plates import Plates
from cogspec.spec import syntax
from cogspec.spec.parser import parse
from cogspec.spec.schema import NodeSpec


def is_observed(entry: NodeSpec) -> bool:
    return entry.observed is not None and str(entry.observed).lower() != "false"


def check_keys(entry: NodeSpec) -> None:
    has_dist, is_computed = entry.dist is not None, entry.deterministic is not None
    if is_computed and (has_dist or is_observed(entry)):
        raise InputError(f"it has both deterministic and {'dist' if has_dist else 'observed'}; give each its own node")
    if not (has_dist or is_computed or is_observed(entry)):
        raise InputError("it needs dist, deterministic or observed")
    for key in ("truncated", "censored", "ordered"):
        if getattr(entry, key) and not has_dist:
            raise InputError(f"{key} applies only to a node with a dist")
    if entry.levels and has_dist:
        raise InputError("levels applies only to an input", hint="a Categorical node has the levels of its over= plate")
    if len(set(entry.plates)) < len(entry.plates):
        raise InputError("it lists a plate twice", hint="a second axis over the same levels is a plate with same_as")
    if entry.truncated and entry.truncated.lower is None and entry.truncated.upper is None:
        raise InputError("truncated needs lower, upper or both")
    if entry.censored and not is_observed(entry):
        raise InputError("censored applies only to an observed node", hint="to bound a prior, use truncated")
    if entry.censored and entry.censored.at_least is None and entry.censored.at_most is None:
        raise InputError("censored needs at_least, at_most or both")


def categorical_plate(dist: str | dict[str, str]) -> str | None:
    """The plate whose levels a node takes, read from its syntax so that it is known before the node is resolved."""
    try:
        tree = parse(next(iter(dist.values()), "") if isinstance(dist, dict) else dist)
    except InputError:
        return None
    while isinstance(tree, syntax.Conditional):
        tree = tree.then
    if isinstance(tree, syntax.Call) and tree.function == vectors.CATEGORICAL.name:
        over = [part for a in tree.arguments if a.name == "over" for part in syntax.walk(a.value)]
        return next((part.name for part in over if isinstance(part, syntax.Name)), None)
    return None


def check_node(node: Node, plates: Plates) -> None:
    own = plates.closure(node.plates)
    if unlisted := plates.innermost(terms.varying(*node.terms) - own):
        raise InputError(
            f"it varies over {listing(unlisted)}, which it does not list",
            hint=f"write plates: [{', '.join(plates.innermost((*node.plates, *unlisted)))}], "
            f"or remove the plate with an index or with sum(x, over={unlisted[0]})",
        )
    if not node.draws:
        return
    lower, upper = map(terms.written_number, node.truncation)
    if lower is not None and upper is not None and (lower > upper or (lower == upper and not node.is_discrete)):
        raise InputError(f"truncated leaves nothing between lower {lower:g} and upper {upper:g}")
    if len({is_discrete_draw(draw) for draw in node.draws}) > 1:
        raise InputError("the branches of a dist must be all discrete or all continuous")
    if len({(draw.over, None if isinstance(draw.family, Family) else draw.family) for draw in node.draws}) > 1:
        raise InputError("if one branch of a dist is over a plate, all must be the same distribution over that plate")
    family = node.draws[0].family
    if not isinstance(family, Family) and (any(node.truncation) or node.censoring or node.ordered):
        raise InputError(f"{family.name} cannot be truncated, censored or ordered")
    if family is vectors.CATEGORICAL and node.level_of in own:
        hint = "take it out of plates:, or use a second axis with same_as"
        raise InputError(f"its value is one level of {node.level_of}, so it does not list that plate", hint=hint)
    if outer := [plate for plate in node.joint_plates if plate not in node.plates]:
        raise InputError(f"{outer[0]} must be one of the node's own plates, with none of the others nested in it")
    conditions = [
        term.condition for term in terms.walk(*node.terms) if isinstance(term, terms.Choose) and terms.draws_of(term)
    ]
    if terms.varying(*conditions).intersection(node.joint_plates):
        raise InputError(f"one distribution covers the whole of {node.joint_plates[0]}, so it cannot change along it")
    if node.ordered:
        if node.ordered in terms.varying(*node.terms):
            raise InputError(f"it is ordered along {node.ordered}, so its arguments must be constant along that plate")
        if node.is_discrete or node.is_observed:
            raise InputError("ordered applies only to a continuous node that is not observed")
    if family is vectors.LKJ and node.is_observed:
        raise InputError("an LKJ node cannot be observed")
