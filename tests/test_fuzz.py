"""Mutated gallery specs give a dataset or an InputError, and do so promptly.

The tests are a short seeded run. For a long one: python tests/test_fuzz.py SECONDS [FIRST_SEED]
"""

import copy
import random
import re
import sys
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest
from fuzzing import fuzz_for

from cogspec import gallery
from cogspec.data.binding import bind
from cogspec.errors import InputError, Position
from cogspec.model import along
from cogspec.model.distributions import BUILT_IN
from cogspec.model.expressions import FUNCTIONS
from cogspec.model.resolve import build_graph
from cogspec.spec import schema
from cogspec.spec.loader import load_text
from cogspec.spec.parser import parse
from cogspec.spec.validation import validate
from cogspec.spec.writing import spec_text
from cogspec.spec.yamlfile import Places

MARKS = [*"()[]{},:=+-*/^<>!&|'\"#%@?~\\. \t\n\r\0\ufeff\xa0é", "- ", ": ", "<<: ", "&a ", "*a", "---"]
ATOMS = ["0", "1", "2", "-1", "0.5", "007", "1e308", "1e-400", "9" * 25, "NA", "PI", "true", '"a"', '"1"', '""', "[]"]
OPERATORS = ["+", "-", "*", "/", "^", "==", "!=", "<", ">=", "and", "or"]
SECTIONS = (schema.Document, schema.Source, schema.Wide, schema.PlateSpec, schema.NodeSpec, schema.Censored)
KEYS = sorted({key for section in SECTIONS for key in section.model_fields} | {"lower", "upper", "h0", "logpdf"})


@cache
def specs():
    return gallery.entries()


class Mutator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.spec = self.pick(specs())
        self.written = None
        document = self.spec.document
        self.plates = list(document.plates) or ["subject"]
        self.nodes = list(document.nodes)
        self.labels = [label for plate in document.plates.values() for label in plate.labels or ()] or ["1", "2"]
        files = [self.spec.data_folder / source.file for source in document.data if source.file]
        self.columns = [name for file in files for name in file.read_text().partition("\n")[0].split(",")] or ["k", "n"]

    def expression(self, names, depth=3):
        def part():
            return self.expression(names, self.random.randrange(depth))

        if not depth:
            return self.pick(self.pick([names, names, self.plates, ATOMS, [f'"{self.pick(self.labels)}"']]))
        by = self.pick(["", "", ", by=[]", f", by=[{self.pick(self.plates)}]"])
        forms = [
            lambda: f"({part()} {self.pick(OPERATORS)} {part()})",
            lambda: f"({part()} if {part()} else {part()})",
            lambda: f"{self.pick([*FUNCTIONS, 'missing', 'mean', 'sd', 'sum', 'column', '-', 'not '])}({part()})",
            lambda: f"{self.pick(along.FUNCTIONS)}({part()}, over={self.pick(self.plates)}{by})",
            lambda: f"previous({part()}, over={self.pick(self.plates)}{by}, initial={part()})",
            lambda: f"{self.pick(names)}[{self.pick(['', '', self.pick(self.plates) + '='])}{part()}]",
        ]
        return self.pick(forms)()

    def distribution(self):
        family = self.pick(list(BUILT_IN.values()))
        names = [self.pick(slot.names) for slot in family.slots if not slot.optional or self.pick([0, 1])]
        values = [self.pick(self.plates) if name == "over" else self.expression(self.nodes, 1) for name in names]
        return f"{family.name}({', '.join(map('{}={}'.format, names, values))})"

    def some(self, names):
        return self.random.sample(names, self.random.randint(0, min(3, len(names))))

    def maybe_by_label(self, make):
        return self.pick([make(), make(), {label: make() for label in self.some(self.labels)}])

    def change_meaning(self, content):
        """A change that keeps the spec's shape, so that it reaches the later stages."""
        pick, plate, column, some = self.pick, self.pick(self.plates), self.pick(self.columns), self.some(self.plates)
        of_data, of_nodes = self.expression(self.columns, pick([0, 1, 3])), self.expression(self.nodes, pick([1, 3]))
        readings = self.maybe_by_label(lambda: self.expression(self.columns, pick([0, 1])))
        nodes, plates = content["nodes"], content.setdefault("plates", {})
        node = nodes[pick(self.nodes)]
        source = content.get("data")
        source = dict(source) if isinstance(source, dict) else {"file": source} if isinstance(source, str) else {}
        form = pick([{"rows": True}, {"size": 3}, {"labels": self.labels}, {"same_as": pick(self.plates)}, {}])
        target, key, value = pick(
            [
                (node, "plates", some),
                (node, "dist", self.distribution()) if "dist" in node else (node, "deterministic", of_nodes),
                (node, "observed", pick([of_data, readings])),
                (node, pick(["levels", "ordered"]), plate),
                (node, "truncated", {pick(["lower", "upper"]): of_nodes}),
                (node, "censored", {"when": of_nodes, "at_least": pick(self.nodes)}),
                (nodes, "extra", {"plates": pick([some, self.plates]), "observed": readings}),
                (nodes, "extra", {"plates": some, "observed": of_data, "levels": plate}),
                (nodes, "extra", {"plates": self.plates, "deterministic": self.maybe_by_label(lambda: of_nodes)}),
                (nodes, "extra", {"plates": some, "dist": self.maybe_by_label(self.distribution)}),
                (plates, pick([plate, "more"]), form | pick([{}, {"column": column}, {"within": some}])),
                (content, "data", source | {"where": of_data}),
                (content, "data", [source, source | {"rename": {column: pick(self.columns + self.plates)}}]),
                (content, "data", source | {"wide": {"id": self.some(self.columns), "names": plate, "values": column}}),
                (content, "data", source | {"missing": self.some(self.labels + ["0", "1"])}),
                (content, "hypotheses", {"h": {"h0": of_nodes}}),
                (content, "distributions", {"D": {"parameters": ["a"], "logpdf": self.expression(["a", "x"])}}),
            ]
        )
        target[key] = value

    def change_shape(self, content):
        """Put an odd value under some key, at any depth."""
        holder = content
        while (inner := [v for v in holder.values() if isinstance(v, dict)]) and self.random.random() < 0.75:
            holder = self.pick(inner)
        odd = [None, True, 0, -3, "", "x", [], {}, [None], [[1]], {"a": None}, {"a": {"b": 1}}, [{}], self.plates]
        holder[self.pick(self.pick([KEYS, list(holder) or KEYS]))] = copy.deepcopy(self.pick(odd))

    def change_text(self, text):
        pieces = re.findall(r"\w+|\W", text)
        for _ in range(self.random.randint(1, 3)):
            start, other = (self.random.randrange(len(pieces) + 1) for _ in range(2))
            copied = pieces[other : other + self.pick([1, 9])]
            new = self.pick([[], [self.pick(MARKS)], [self.pick(ATOMS + KEYS)], copied])
            pieces[start : start + self.pick([0, 1, 1, 4])] = new
        return "".join(pieces)

    def mutant(self, kind):
        content = copy.deepcopy({k: v for k, v in self.spec.content.items() if k not in ("description", "reference")})
        if kind == "meaning":
            for _ in range(self.pick([1, 1, 2])):
                self.change_meaning(content)
            # Reading YAML would take most of the time, and the other kinds cover it.
            self.written = content
            return replace(self.spec, content=content, document=validate(content, Places())[0])
        if kind == "shape":
            self.change_shape(content)
        self.written = spec_text(content) if kind == "shape" else self.change_text(spec_text(content))
        return load_text(self.written, folder=self.spec.data_folder)


def outcome(kind, seed):
    mutator = Mutator(seed)
    try:
        if kind == "expression":
            mutator.written = mutator.change_text(mutator.expression(mutator.nodes, 5))
            parse(mutator.written, Position("spec", 1, 1, mutator.written))
            return "accepted"
        spec = mutator.mutant(kind)
        if any((source.file or "").startswith(("/", "~", "..")) for source in spec.document.data):
            return "left the gallery"
        if mutator.random.random() < 0.2:
            build_graph(spec)
        bind(spec).digest()
    except InputError as error:
        assert "error: " in str(error)
        return "refused"
    except Exception as error:
        error.add_note(f"{kind} mutation with seed {seed}:\n{mutator.written}")
        raise
    return "accepted"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "count"), [("expression", 600), ("text", 100), ("shape", 80), ("meaning", 400)])
def test_mutants_are_accepted_or_refused_cleanly(kind, count):
    outcomes = Counter(outcome(kind, seed) for seed in range(count))
    assert outcomes["accepted"] and outcomes["refused"], "the mutations should reach both ends"


if __name__ == "__main__":
    kinds = ("expression", "text", "shape", *["meaning"] * 7)
    sys.exit(fuzz_for(outcome, kinds, float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
