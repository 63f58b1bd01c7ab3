"""From a spec to its typed graph, reporting every independent mistake at once."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from cogspec.errors import InputError, Mistakes, Position, blame, each, listing
from cogspec.model import rules, terms
from cogspec.model.calls import resolve_dist
from cogspec.model.custom import custom_family
from cogspec.model.distributions import BUILT_IN
from cogspec.model.expressions import Scope
from cogspec.model.graph import Censoring, Graph, Hypothesis, Node, Reading
from cogspec.model.ordering import computed_first, in_order
from cogspec.model.plates import Plates, resolve_plates
from cogspec.model.responses import with_responses
from cogspec.model.terms import Term
from cogspec.spec import syntax
from cogspec.spec.labels import canonical_label
from cogspec.spec.loader import Spec
from cogspec.spec.parser import is_name
from cogspec.spec.schema import NodeSpec
from cogspec.spec.syntax import Syntax


def build_graph(spec: Spec, data_labels: Mapping[str, Collection[str]] | None = None) -> Graph:
    """`data_labels` holds the labels of the plates that are read from data; a diagram does without them."""
    mistakes = Mistakes()
    graph = draft_graph(spec, data_labels, mistakes)
    mistakes.raise_any()
    return graph


def draft_graph(spec: Spec, data_labels: Mapping[str, Collection[str]] | None, mistakes: Mistakes) -> Graph:
    """The graph without the nodes that hold mistakes, so that the rest can still be checked against the data."""
    for error in spec.misspelt:
        mistakes.add(error)
    return _Builder(spec, resolve_plates(spec), data_labels or {}, mistakes).build()


class _Builder:
    def __init__(
        self, spec: Spec, plates: Plates, data_labels: Mapping[str, Collection[str]], mistakes: Mistakes
    ) -> None:
        self.spec, self.plates = spec, plates
        self.mistakes = mistakes
        self.families = dict(BUILT_IN)
        self.entries = dict(spec.document.nodes)
        self.places = {name: spec.places.key("nodes", name) for name in self.entries}
        self.nodes: dict[str, Node] = {}
        self.categories = {
            name: rules.categorical_plate(entry.dist) for name, entry in self.entries.items() if entry.dist
        }
        subscripts = {entry.index: name for name, entry in spec.document.plates.items() if entry.index}
        self.scope = Scope(plates, self.entries, self.node_value, data_labels, frozenset(), self.families, subscripts)

    def build(self) -> Graph:
        for name in self.spec.document.distributions:
            with self.mistakes.collect():
                self.families[name] = custom_family(self.spec, name)
        if not self.spec.document.distributions.keys() <= self.families.keys():
            self.mistakes.raise_any()
        self.add_plate_inputs()
        for name in computed_first(self.entries):
            with self.mistakes.collect(self.places[name], name):
                self.nodes[name] = self.node(name)
        hypotheses = {}
        for name in self.spec.document.hypotheses:
            with self.mistakes.collect(self.spec.places.key("hypotheses", name)):
                hypotheses[name] = self.hypothesis(name)
        nodes = {name: self.nodes[name] for name in self.entries if name in self.nodes}
        with self.mistakes.collect():
            nodes = with_responses(nodes, self.plates)
        with self.mistakes.collect():
            nodes = in_order(Graph(self.spec, self.plates, nodes, {}))
        return Graph(self.spec, self.plates, nodes, hypotheses)

    def add_plate_inputs(self) -> None:
        for plate, entry in self.spec.document.plates.items():
            for index, name in enumerate(entry.inputs):
                place = self.spec.places.value("plates", plate, "inputs", index)
                if name in self.entries:
                    self.mistakes.add(InputError(f"{name} is an input of plate {plate} and is defined again", place))
                else:
                    self.entries[name], self.places[name] = NodeSpec(plates=[plate], observed="true"), place

    def node_value(self, name: str, position: Position | None) -> Term:
        entry = self.entries[name]
        level_of = self.nodes[name].level_of if name in self.nodes else self.categories.get(name) or entry.levels
        plates = self.plates.closure(plate for plate in entry.plates if plate in self.plates)
        return terms.NodeValue(plates, level_of if level_of in self.plates else None, name, position)

    def node(self, name: str) -> Node:
        entry = self.entries[name]
        if not is_name(name) or name in self.plates:
            reason = "it names a plate" if name in self.plates else "use letters, digits and _, and list its plates"
            raise InputError(f"'{name}' cannot name a node: {reason}")
        rules.check_keys(entry)
        named = [(plate, ("plates", index)) for index, plate in enumerate(entry.plates)]
        each(lambda pair: self.plates.named(pair[0], self.spec.places.value("nodes", name, *pair[1])), named)
        for key, plate in (("levels", entry.levels), ("ordered", entry.ordered)):
            if plate is not None:
                self.plates.named(plate, self.spec.places.value("nodes", name, key))
        node = Node(name, self.places[name], self.plates.innermost(entry.plates), entry.levels, ordered=entry.ordered)
        scope = replace(self.scope, own_plates=self.plates.closure(node.plates))

        def numbers(key: str, *parts: str) -> list[Term | None]:
            def number(part: str) -> Term | None:
                text = getattr(getattr(entry, key), part, None)
                return None if text is None else scope.number(self.spec.expression(text, "nodes", name, key, part))

            return each(number, parts)

        mistakes = Mistakes()
        with mistakes.collect():
            if entry.dist is not None:
                dist = self.cases(node, "dist", lambda tree: resolve_dist(scope, tree, self.families))
                node = replace(node, dist=dist, level_of=dist.level_of)
            if entry.deterministic is not None:
                levels, is_mapping = entry.levels, isinstance(entry.deterministic, dict)
                plain = scope.number if is_mapping else scope.term
                value = self.cases(node, "deterministic", (lambda tree: scope.level(tree, levels)) if levels else plain)
                node = replace(node, deterministic=value, level_of=value.level_of)
        with mistakes.collect():
            lower, upper = numbers("truncated", "lower", "upper")
            node = replace(node, truncation=(lower, upper))
        with mistakes.collect():
            when, least, most = numbers("censored", "when", "at_least", "at_most")
            node = replace(node, censoring=Censoring(when, (least, most)) if when else None)
        with mistakes.collect():
            node = replace(node, readings=self.readings(node))
        mistakes.raise_any()
        rules.check_node(node, self.plates)
        for term in terms.walk(*node.terms):
            if isinstance(term, terms.IsMissing) and not rules.is_observed(self.entries[term.node]):
                raise InputError(f"missing takes an observed node, and {term.node} is not one")
        return node

    def parse_cases(self, node: Node, key: str) -> tuple[str | None, dict[str, Syntax]]:
        """The plate whose labels the mapping has as keys, and its expressions; no plate for a single expression."""
        given = getattr(self.entries[node.name], key)
        if not isinstance(given, dict):
            return None, {"": self.spec.expression(given, "nodes", node.name, key)}
        cases = {canonical_label(k): self.spec.expression(v, "nodes", node.name, key, k) for k, v in given.items()}
        candidates = [plate for plate in self.plates if plate in self.plates.closure(node.plates)]
        fits = [p for p in candidates if all(self.plates.may_have(p, k, self.scope.data_labels) for k in cases)]
        fits = [p for p in fits if self.plates[p].is_declared] or fits
        with blame(self.spec.places.value("nodes", node.name, key)):
            if not fits or len(cases) < max(1, len(given)):
                known = [f"{p} has {listing(self.scope.labels_of(p)) or 'the labels 1, 2, ...'}" for p in candidates]
                hint = "; ".join(known) or "list the plate under plates:"
                raise InputError(
                    f"the keys {listing(given)} are not distinct labels of one of the node's plates", hint=hint
                )
            if len(fits) > 1 and (self.scope.data_labels or self.plates[fits[0]].is_declared):
                hint = f'write a condition, such as a if {fits[0]} == "{next(iter(cases))}" else b'
                raise InputError(f"the keys are labels of both {fits[0]} and {fits[1]}", hint=hint)
        return fits[-1], cases

    def cases(self, node: Node, key: str, resolve: Callable[[Syntax], Term]) -> Term:
        plate, cases = self.parse_cases(node, key)
        if plate is None:
            return resolve(cases[""])
        values = dict(zip(cases, each(resolve, cases.values()), strict=True))
        level, place = self.scope.current_level(plate), self.spec.places.key("nodes", node.name, key)

        def between(labels: list[str]) -> Term:
            """A balanced tree, so that a long mapping is not a deep one."""
            if len(labels) == 1:
                return values[labels[0]]
            first = labels[: len(labels) // 2]
            return terms.choose(among(first), between(first), between(labels[len(first) :]))

        def among(labels: list[str]) -> Term:
            return terms.HasLabel(level.plates, None, level, tuple(labels))

        return terms.choose(among(list(cases)), between(list(cases)), terms.Unlisted(level.plates, None, plate, place))

    def readings(self, node: Node) -> tuple[Reading, ...]:
        if not rules.is_observed(self.entries[node.name]):
            return ()
        if str(self.entries[node.name].observed).lower() == "true":
            place = self.spec.places.values.get(("nodes", node.name, "observed"), node.position)
            own_column = syntax.Argument(None, syntax.Quoted(place, node.name))
            return (Reading(syntax.Call(place, "column", (own_column,))),)
        plate, cases = self.parse_cases(node, "observed")
        return tuple(Reading(tree, plate, label if plate else None) for label, tree in cases.items())

    def hypothesis(self, name: str) -> Hypothesis:
        entry = self.spec.document.hypotheses[name]
        if entry.h0 is None and entry.h1 is None:
            raise InputError(f"hypothesis {name} needs h0, h1 or both")
        null, alternative = (
            None if text is None else self.scope.number(self.spec.expression(text, "hypotheses", name, side))
            for side, text in (("h0", entry.h0), ("h1", entry.h1))
        )
        return Hypothesis(name, self.spec.places.key("hypotheses", name), null, alternative)
