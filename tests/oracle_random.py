"""Small random specs with nested and crossed plates, missing cells and discrete nodes."""

import numpy as np

SCOPES = [(), ("subject",), ("item",), ("subject", "item"), ("trial",)]
LABELS = ["a", "b", "c"]
COUNTS = range(4)
"""Covers every value that a latent count here can take."""


def _visible(inner, outer):
    return set(outer) <= ({*inner, "subject"} if "trial" in inner else set(inner))


class RandomSpec:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        trials = self.rng.permutation([1, 2, *self.rng.integers(1, 3, self.rng.integers(1, 3))]).tolist()
        self.tables = {
            (): {},
            ("subject",): {"subject": [1, 2]},
            ("item",): {"item": [1, 2]},
            ("subject", "item"): {"subject": [1, 1, 2, 2], "item": [1, 2, 1, 2]},
            ("trial",): {"subject": trials},
        }
        self.sizes = dict(zip(SCOPES, (1, 2, 2, 4, len(trials)), strict=True))
        self.nodes = {"mu": {"plates": ["kind"], "dist": "Normal(0, sd=1)"}}
        self.nodes["w"] = {"plates": ["kind"], "dist": "Dirichlet(2, over=kind)"}
        self.numbers, self.levels, self.states = [], [], 1
        self._input(("trial",))
        self._input(self.choice(SCOPES))
        for _ in range(self.rng.integers(1, 3)):
            self._add(self.choice(SCOPES), dist="Normal(0, sd=1)")
        self.first_discrete = len(self.numbers)
        for _ in range(self.rng.integers(1, 5)):
            self.choice([self._discrete] * 4 + [self._computed, self._continuous])(self.choice(SCOPES))
        for _ in range(self.rng.integers(1, 3)):
            self._response(self.choice(SCOPES[1:] + SCOPES[3:]))

    @property
    def spec(self):
        plates = {"kind": {"labels": LABELS}, "subject": {"size": 2}, "item": {"size": 2}}
        plates["trial"] = {"rows": True, "within": "subject"}
        sources = [{"values": table} for scope, table in self.tables.items() if set(table) - {"subject", "item"}]
        return {"data": sources, "plates": plates, "nodes": self.nodes}

    def choice(self, options):
        return options[self.rng.integers(len(options))]

    def _add(self, scope, values=None, is_level=False, **entry):
        name = f"n{len(self.nodes)}"
        if values is not None:
            self.tables[scope][name], entry["observed"] = values, True
        self.nodes[name] = {"plates": list(scope), **entry}
        (self.levels if is_level else self.numbers).append((name, scope))

    def _values(self, scope, options, missing):
        return [None if self.rng.random() < missing else self.choice(options) for _ in range(self.sizes[scope])]

    def _input(self, scope):
        self._add(scope, self._values(scope, [0, 0, 1, -0.5, 2], 0))

    def _brought(self, name, own, scope):
        """The node, or a summary of it, as a number that varies over no more than the scope."""
        if _visible(scope, own):
            along = [plate for plate in own if self.rng.random() < 0.25]
            by = self.choice([", by=[subject]", ", by=[]"]) if along == ["trial"] else ""
            if along:
                function = self.choice(["previous", "previous", "cumsum", "rank", "softmax"])
                return f"{function}({name}, over={along[0]}{by}{', initial=0.5' * (function == 'previous')})"
            return name
        for plate in (plate for plate in own if not _visible(scope, [plate])):
            by = (", by=[subject]" if _visible(scope, ["subject"]) else ", by=[]") if plate == "trial" else ""
            function = self.choice(["sum", "sum", "mean", "max", "prod", "logsumexp", "pick"])
            if function == "pick" and plate != "trial":
                name = f"({name})[{plate}={self.choice([1, 2])}]"
            else:
                name = f"{function.replace('pick', 'min')}({name}, over={plate}{by})"
        return name

    def atom(self, scope):
        if self.levels and self.rng.random() < 0.4:
            name, own = self.choice(self.levels)
            uses = [f"mu[{name}]", f"w[{name}]", f'({name} == "b")', f'({name} > "a")']
            if _visible(scope, own) and len(own) == 1:
                by = ", by=[subject]" * (own == ("trial",))
                uses.append(f'mu[previous({name}, over={own[0]}{by}, initial="c")]')
            return self._brought(self.choice(uses), own, scope)
        recent = self.numbers[self.first_discrete :]
        return self._brought(*self.choice(recent if recent and self.rng.random() < 0.6 else self.numbers), scope)

    def number(self, scope):
        a, b, c = (self.atom(scope) for _ in range(3))
        conditions = [
            f"{a} if {b} > 0.37 else {c}",
            f"{a} / {b} if {b} > 0.37 else {c}",
            f"log({b}) if {b} > 0.37 else 0",
        ]
        return f"({self.choice([a, f'{a} + {b}', f'{a} * {b}', f'{a} * {b} - {c}', *conditions])})"

    def chance(self, scope):
        smooth = [f"logistic({self.number(scope)} / 3)", f"0.5 + arctan({self.number(scope)}) / 4"]
        return self.choice([*smooth, "0.3", f"Phi(tanh({self.number(scope)}))"])

    def _computed(self, scope):
        self._add(scope, deterministic=self.number(scope))

    def _continuous(self, scope):
        self._add(scope, dist=f"Normal({self.number(scope)}, sd=2)")

    def _discrete(self, scope):
        counts = [name for name, own in self.numbers if _visible(scope, own) and self._is_count(name)]
        n = self.choice(counts) if counts else 2
        dist, options = self.choice(
            [
                (f"Bernoulli({self.chance(scope)})", [0, 1]),
                (f"Bernoulli({self.chance(scope)})", [0, 1]),
                (f"Bernoulli(0.8 * ({self.number(scope)} > 0.37))", [0]),
                (f"Binomial(n={n}, p={self.chance(scope)})", [0]),
                (f"DiscreteUniform(0, {n})", [0]),
                (f"DiscreteUniform(1, 2) if {self.number(scope)} > 0.37 else Bernoulli(0.4)", [1]),
                (f"Poisson(2 * {self.chance(scope)})", [1, 2]),
                ("Categorical(w, over=kind)", LABELS),
                (f"Categorical(logits=mu * tanh({self.number(scope)}), over=kind)", LABELS),
            ]
        )
        values = self._values(scope, options, 0.5) if self.rng.random() < 0.4 else None
        states = 3 ** (self.sizes[scope] if values is None else values.count(None))
        if self.states * states <= 3**7:
            self.states *= states
            truncation = {"truncated": {"lower": 1, "upper": 3}} if dist.startswith("Poisson") else {}
            self._add(scope, values, is_level=options == LABELS, dist=dist, **truncation)

    def _is_count(self, name):
        return self.nodes[name].get("dist", "").startswith(("Bernoulli", "Binomial", "DiscreteUniform", "Poisson"))

    def _response(self, scope):
        normal = f"Normal({self.number(scope)}, sd=0.5 + {self.chance(scope)})"
        dist, options, extra = self.choice(
            [
                (normal, [-0.3, 0.4, 1.2], {}),
                (normal, [-0.3, 0.4, 1.2], {"truncated": {"lower": -1}}),
                (normal, [-0.3, 1.2], {"censored": {"when": f"missing(n{len(self.nodes)})", "at_least": 1.5}}),
                (f"{normal} if {self.number(scope)} > 0.37 else Uniform(0, 2)", [0.4, 1.2], {}),
                (f"Binomial(n=2, p={self.chance(scope)})", [0, 1, 2], {}),
                (f"Bernoulli({self.chance(scope)})", [0, 1], {}),
            ]
        )
        self._add(scope, self._values(scope, options, 0.2), dist=dist, **extra)
