"""Mutated BUGS models and data give a verified spec or an InputError, and do so promptly.

The tests are a short seeded run. For a long one: python tests/test_bugs_fuzz.py SECONDS [FIRST_SEED]
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from fuzzing import fuzz_for

from cogspec.bugs.datafiles import Data
from cogspec.bugs.functions import ELEMENTWISE
from cogspec.bugs.laws import JOINT, SCALARS
from cogspec.bugs.translation import translate_model
from cogspec.errors import InputError
from cogspec.render.csv_text import columns_as_csv

FIXTURES = Path(__file__).parent / "bugs"
CASES = [(path.with_suffix(".bug"), path) for path in sorted(FIXTURES.iterdir()) if path.suffix != ".bug"]
MARKS = [*"()[]{},:;=+-*/^<>!&|'\"`#%~\\. \t\n\r\ufeff\xa0é", "<-", "%*%", "/*", "END", "for", "list(", "T(", "I("]
ATOMS = ["0", "1", "2", "-1", "0.5", "7", "1e308", "1e-400", "9" * 25, "NA", "null", "c()", "[]", ".Dim", "1:3"]
OF_VECTORS = ["sum", "prod", "mean", "sd", "min", "max", "length", "rank", "sort", "c", "rep", "inprod", "dim", "t"]
GIVEN = '{"v": [3, 1, 2], "g": [2, 2, 1], "M": [[1, 2, 3], [2, 1, 1], [3, 3, 1]], "y": [1, null, 2], "n": 3}'


class Mutator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def change_text(self, text):
        pieces = re.findall(r"[\w.]+|\W", text)
        for _ in range(self.random.randint(1, 2)):
            start, other = (self.random.randrange(len(pieces) + 1) for _ in range(2))
            new = self.pick([[], [self.pick(MARKS)], [self.pick(ATOMS)], pieces[other : other + self.pick([1, 9])]])
            pieces[start : start + self.pick([0, 1, 1, 4])] = new
        return "".join(pieces)

    def index(self, counters):
        own = self.pick(counters or ["1"])
        return self.pick([*[own] * 6, "1", "n", f"g[{own}]", "z", "b + 1", f"{own} - 1", f"4 - {own}", f"y[{own}]"])

    def vector(self, counters):
        span = self.pick(["", "1:3", "1:2", "2:3", f"1:{self.pick(counters or ['n'])}", "g"])
        index = self.index(counters)
        return self.pick([f"v[{span}]", f"x[{span}]", f"X[{index}, {span}]", f"M[{span}, {index}]", f"w[{span}] * a"])

    def expression(self, counters, depth):
        if not depth:
            first, second = self.index(counters), self.index(counters)
            arrays = [f"{name}[{first}]" for name in "vxxwy"] + [f"{name}[{first}, {second}]" for name in "MX"]
            return self.pick([*counters, *arrays, "a", "b", "z", "2", "0.5"])
        left, right = (self.expression(counters, self.random.randrange(depth)) for _ in range(2))
        name = self.pick(ELEMENTWISE)
        return self.pick(
            [
                f"({left} {self.pick(['+', '-', '*', '/', '^', '==', '<', '&&'])} {right})",
                f"{name}({self.pick([left, left, f'{left}, {right}, 2'])})" if name.isalpha() else f"-{left}",
                f"{self.pick(OF_VECTORS[:7] * 3 + OF_VECTORS)}({self.vector(counters)})",
            ]
        )

    def relation(self, target, counters):
        if self.pick([True, False]):
            return f"{target} <- {self.expression(counters, self.pick([0, 1, 2]))}"
        name = self.pick([*SCALARS, *JOINT, *["dnorm"] * 30, *["dcat"] * 5, "dinterval"])
        count = len(SCALARS[name].parameters.split()) if name in SCALARS else 1 + (name not in ("dcat", "ddirch"))
        first = self.expression(counters, 1) if name in SCALARS else self.vector(counters)
        bounds = self.pick([*[""] * 6, "T(0, )", "I(, 5)", f"T({self.expression(counters, 0)}, )"])
        return f"{target} ~ {name}({', '.join([first, *['2'] * (count - 1)])}) {bounds}"

    def model(self):
        """Statements that are sound in form, so that they reach the later stages."""
        fixed = "a ~ dnorm(0, 1); b ~ dbern(0.5); z ~ dcat(v[])\n"
        fixed += "for (i in 1:3) { x[i] ~ dexp(1); for (j in 1:3) { X[i, j] ~ dexp(1) } }\n"
        split = f"{self.relation('w[1]', [])}\nfor (i in 2:3) {{ {self.relation('w[i]', ['i'])} }}"
        whole = f"for (i in 1:n) {{ {self.relation(self.pick(['w[i]', 'w[v[i]]', 'w[4 - i]']), ['i'])} }}"
        inner = self.pick(["1:3", "1:i", "1:g[i]", "(i + 1):3"])
        ragged = f"for (i in 1:3) {{ for (j in {inner}) {{ {self.relation('W[i, j]', ['i', 'j'])} }} }}"
        outcome = f"for (i in 1:3) {{ y[i] ~ dnorm({self.expression(['i'], 1)}, 1) }}"
        return f"model {{\n{fixed}{self.pick([split, whole])}\n{self.pick([ragged, outcome])}\n}}"

    def mutant(self, kind):
        if kind == "meaning":
            return self.model(), GIVEN
        model, data = (path.read_text() for path in self.pick(CASES))
        return (self.change_text(model), data) if kind == "model" else (model, self.change_text(data))


def outcome(kind, seed):
    model, content = Mutator(seed).mutant(kind)
    try:
        data = Data()
        data.add_text(content, "data")
        translate_model(model, Path("model.bug"), data, "spec", columns_as_csv)
    except InputError as error:
        assert "error: " in str(error)
        # The check is a last defence. If it has to act, the translation has a fault.
        assert "differs from this statement" not in str(error), f"seed {seed}:\n{model}\n{error}"
        return "refused"
    except Exception as error:
        error.add_note(f"{kind} mutation with seed {seed}:\n{model}\n{content}")
        raise
    return "accepted"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "count"), [("model", 300), ("data", 300), ("meaning", 200)])
def test_mutants_are_accepted_or_refused_cleanly(kind, count):
    outcomes = Counter(outcome(kind, seed) for seed in range(count))
    assert outcomes["accepted"] and outcomes["refused"], "the mutations should reach both ends"


if __name__ == "__main__":
    kinds = ("model", "data", "meaning")
    sys.exit(fuzz_for(outcome, kinds, float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
