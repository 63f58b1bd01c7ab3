"""The statements of the model that the sampler sees."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cogspec.exporting import laws
from cogspec.exporting.statements import Law, Statement
from cogspec.inference import starts
from cogspec.ir import shapes
from cogspec.ir.core import Op, as_op, const, variable, variables_of, work_of
from cogspec.ir.evaluate import evaluate
from cogspec.ir.functions import exp, log
from cogspec.ir.primitives import Array
from cogspec.model.distributions.family import Interval
from cogspec.passes.centring import soft_clamp
from cogspec.passes.collapse import Summer
from cogspec.passes.compiler import Compiled, Factor, compile_model
from cogspec.passes.expand import Expander
from cogspec.passes.hoist import hoist
from cogspec.passes.parts import Part, value_term
from cogspec.passes.plan import Plan
from cogspec.passes.tighten import Bound

_MUCH_WORK = 200_000
"""Beyond this many array elements, speed matters more than lines that follow the spec."""
_STANDARD = Law("Normal", {"location": as_op(0.0), "scale": as_op(1.0)})


@dataclass
class _LibraryExpander(Expander):
    """Leaves ordinary priors to the library, and expands the rest as cogspec does, but non-centred throughout."""

    plain: Compiled = field(kw_only=True)
    start: Array = field(kw_only=True)
    families: Collection[str] = field(kw_only=True)
    statements: list[Statement] = field(default_factory=list)
    slopes: dict[str, list[Op]] = field(default_factory=dict)
    """The log Jacobians of the nodes that are expanded."""

    def expand(self, part: Part, latent: Array, bounds: list[Bound]) -> tuple[Op, Array, Op]:
        name = part.node.name
        if found := self._by_library(part):
            return found[0], part.cells, found[1]
        known = len(self.sites.get(name, ()))
        value, cells, slope = super().expand(part, latent, bounds)
        limits = ", and within the bounds that the data imply" if name in self.tightened else ""
        for site in self.sites.get(name, [])[known:]:
            remark = f"Unconstrained numbers are sampled, and mapped into its support{limits}."
            self.statements.append(Statement("sample", name, "free", site, Law("Flat"), remark))
        self.slopes.setdefault(name, []).append(slope)
        return value, cells, slope

    def centred(self, part: Part, free: Op, location: Op, scale: Op, bounds: Interval) -> tuple[Op, Op]:
        """A script has no pilot run to fit a centring, and this form is the one without a funnel."""
        x, slope = soft_clamp(free, location, scale, bounds)
        return x, shapes.broadcast(slope + log(scale), free.shape)

    def _by_library(self, part: Part) -> tuple[Op, Op] | None:
        plain, name = self.plain, part.node.name
        own = [factor.part for factor in plain.factors if factor.part and factor.node == name]
        size, site = plain.dataset.domain(name).size, f"{name}.free"
        is_whole = part.role == "latent" and part.count == size and [each.count for each in own] == [size]
        if not is_whole or name in plain.tightened or site not in plain.program.free:
            return None
        scalar = laws.ordinary_scalar(self.lowerer, part, self.families)
        if scalar is None or not self.may_use(*vars(scalar.p).values()):
            return None
        family = scalar.family
        if family.location_scale and not scalar.p.scale.is_const:
            if family.name not in ("Normal", "LogNormal"):
                return None
            z = self.site(part, size)
            self.statements.append(Statement("sample", name, "z", z, _STANDARD, "Non-centred: z-scores are sampled."))
            x, slope = scalar.p.location + scalar.p.scale * z, shapes.broadcast(log(scalar.p.scale), (size,))
            return (exp(x), slope + x) if family.on_log_scale else (x, slope)
        is_vague_gamma = family.name == "Gamma" and scalar.p.shape.is_const
        if not (
            laws.has_mild_shape(scalar) or is_vague_gamma and laws.is_kept_from_zero(plain.program, site, self.start)
        ):
            return None
        x = variable(f"{name}.value", (size,), plain.program.values[name].range)
        self.statements.append(Statement("sample", name, "", x, Law(family.name, vars(scalar.p))))
        return x, as_op(0.0)


class SampledModel:
    """`plain` is what cogspec itself would sample. `compiled` has the same posterior, in the script's sites."""

    def __init__(
        self, plain: Compiled, plan: Plan, keep: Collection[str], families: Collection[str], chains: int, seed: int
    ) -> None:
        self.plain, self._families = plain, families
        rng = np.random.default_rng(seed)
        jittered = starts.jittered(plain, chains, rng)
        self.positions = starts.with_finite_density(plain, jittered, plain.program.tuning, rng)
        self.may_jitter = not plain.program.held and np.array_equal(jittered, self.positions)
        self._collapse = work_of(plain.terms) > _MUCH_WORK
        self.compiled = compile_model(plain.dataset, replace(plan, collapse=self._collapse), keep, self._make_expander)
        self.values = self.compiled.program.values

    def _make_expander(self, *given: object) -> Expander:
        own = partial(_LibraryExpander, plain=self.plain, start=self.positions[0], families=self._families)
        self._expander = own(*given)  # type: ignore[arg-type]
        return self._expander

    def starts(self, site: Op) -> Array:
        """(cells, chains)"""
        program, name = self.plain.program, site.attrs[0]
        inputs = program.inputs(self.positions.T, program.tuning)
        if not name.endswith(".value"):
            return inputs.get(name, np.zeros((site.size, len(self.positions))))
        return evaluate(program.values[name.removesuffix(".value")], inputs, len(self.positions))

    def statements(self) -> Iterator[Statement]:
        expander, held = self._expander, {walk.held.site: walk.held for walk in self.compiled.walks}
        remark = "No gradient can move this, so Metropolis steps do."
        yield from (each for each in expander.statements if each.value not in held)
        for site in held:
            yield Statement("sample", site.attrs[0].partition(".")[0], "held", site, Law("Flat"), remark)
        by_library = {each.node for each in expander.statements if each.suffix != "free"}
        expanded: dict[str, list[Op]] = {}
        sums = iter(self.compiled.sums)
        for factor in self.compiled.factors:
            if factor.part is None:
                found = next(sums)
                own = {part.node.name for part in found.parts}
                covered = [name for name in self.plain.dataset.graph.nodes if name in own]
                remark = f"Their joint log density, with {' and '.join(found.nodes)} summed out along leading axes."
                yield Statement("factor", covered[-1], "marginal", self._total([factor.terms]), None, remark, covered)
            elif observation := self._observation(factor):
                yield observation
            elif factor.node not in by_library:
                expanded.setdefault(factor.node, []).append(factor.terms)
        for name in dict.fromkeys([*expanded, *expander.slopes]):
            slopes = [slope for slope in expander.slopes.get(name, []) if not slope.is_number(0)]
            if terms := [*expanded.get(name, []), *slopes]:
                remark = f"Its log density{', and the log Jacobian of its transform' if slopes else ''}."
                yield Statement("factor", name, "log_density", self._total(terms), remark=remark)

    def _total(self, terms: list[Op]) -> Op:
        total = sum(map(Summer(self._collapse).total, terms), as_op(0.0))
        return hoist([total])[0] if self._collapse else total

    def _observation(self, factor: Factor) -> Statement | None:
        part, evidence = factor.part, self.compiled.pruned.evidence
        if part is None or part.role != "observed" or not variables_of(factor.terms):
            return None
        lowerer = evidence.lowerer(self.values)
        scalar = laws.ordinary_scalar(lowerer, part, self._families)
        if not (law := scalar and laws.law_of_data(scalar, self._families)):
            return None
        values = lowerer.lower(value_term(evidence.dataset, part.node), part.frame(lowerer))
        is_whole = part.count == evidence.dataset.domain(factor.node).size
        data = const(np.broadcast_to(values.value, part.count))
        return Statement("observe", factor.node, "" if is_whole else "observed", data, law)
