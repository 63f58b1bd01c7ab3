"""Writes a script's `model` function, with a commented section for each node."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from cogspec.errors import InputError, shortened
from cogspec.exporting.expressions import DataFile, Writer
from cogspec.exporting.names import DataNamer, Names
from cogspec.exporting.outline import Outline
from cogspec.exporting.statements import Statement
from cogspec.exporting.tidy import Tidier
from cogspec.inference.dialect import Dialect
from cogspec.ir.core import Op, ancestry, fingerprint
from cogspec.model.distributions import BUILT_IN
from cogspec.passes import densities
from cogspec.passes.parts import value_term

_AXES = ("chain", "draw")
"""A library's results have these dimensions, so no site can take their names."""


def comment(text: object, width: int = 108) -> list[str]:
    """Whatever a user wrote stays inside the comment, since nothing unprintable is left in it."""
    return textwrap.wrap(
        shortened(" ".join(str(text).split()), 2000), width, initial_indent="# ", subsequent_indent="# "
    )


class Body:
    def __init__(self, outline: Outline, dialect: Dialect, reserved: Iterable[str]) -> None:
        self._outline, self._dialect, self._tidy = outline, dialect, Tidier()
        self._dataset = outline.sampled.compiled.dataset
        nodes, self._names = self._dataset.graph.nodes, Names([*reserved, *_AXES])
        plain_first = sorted(nodes, key=lambda name: not self._names.is_free(name))
        self._identifiers = {name: self._names.claim(name) for name in plain_first}
        self._site_names = Names([*nodes, *self._identifiers.values(), *_AXES])
        self.sites: dict[Statement, str] = {}
        self.coords: dict[str, list[str]] = {}
        self._dims: dict[object, str] = {}
        self.file = DataFile(self._data_names())
        model, predictions = self._without_unused([outline.model, outline.predictions])
        roots = [self._tidy(op) for each in (*model, *predictions) for op in each.reads]
        self.writer = Writer(dialect.vocabulary, roots, self._names, self.file)
        opening, leave = dialect.statements["open"].split("\n"), dialect.statements["leave"]
        lines = list(self._sections(model))
        if predictions:
            lines += ["if not predict:", f"    {leave}", ""]
            lines += [*comment("No data depend on what follows. It completes each posterior draw after sampling."), ""]
            lines += self._sections(predictions)
        lines = lines[:-1] if leave == "return" else [*lines, leave]
        indent = " " * 4 * len(opening)
        self.source = "\n".join([*opening, *(f"{indent}{line}".rstrip() for line in lines)])

    def _without_unused(self, stages: list[list[Statement]]) -> list[list[Statement]]:
        """A name that nothing reads goes, and so does a prediction that nothing reported depends on."""
        used: set[Op] = set()
        kept: set[Statement] = set()
        for each in reversed([*stages[0], *stages[1]]):
            is_optional = each.kind == "define" or (each.kind == "sample" and each.suffix and each in stages[1])
            if not is_optional or each.value in used:
                kept.add(each)
                used.update(ancestry(each.reads, lambda op: () if op in used else op.args))
        return [[each for each in stage if each in kept] for stage in stages]

    def _data_names(self) -> dict[object, str]:
        pruned, dataset = self._outline.sampled.compiled.pruned, self._dataset
        namer = DataNamer(dataset, pruned.evidence.placeholders, pruned.evidence.known)
        namer.names = {
            fingerprint(each.value.value): each.node for each in self._outline.model if each.kind == "observe"
        }
        for part in pruned.densities:
            densities.log_density(namer, part)
        for node in dataset.graph.nodes.values():
            with suppress(InputError):
                namer.lower(value_term(dataset, node), namer.frame(node.plates))
        return namer.names

    def _sections(self, statements: list[Statement]) -> Iterator[str]:
        for place, each in enumerate(statements):
            is_first = each.node and (place == 0 or statements[place - 1].node != each.node)
            for name in each.covers or ([each.node] if is_first else []):
                yield from self._heading(name)
            yield from comment(each.remark)
            yield from self._lines(each)
            if place + 1 == len(statements) or statements[place + 1].node != each.node:
                yield ""

    def _heading(self, name: str) -> list[str]:
        """The node as the spec has it."""
        node, entry = self._dataset.graph.nodes[name], self._dataset.graph.spec.content["nodes"].get(name)
        entry = entry if isinstance(entry, Mapping) else {}
        plates = f"[{', '.join(node.plates)}]" if node.plates else ""
        rule = (
            f" ~ {entry['dist']}" if "dist" in entry else f" = {entry['deterministic']}" if node.deterministic else ""
        )
        limits = "".join(
            f", {key} {_plain(entry[key])}" for key in ("truncated", "censored", "ordered") if key in entry
        )
        return [*comment(f"{name}{plates}{rule}{limits}"), *comment(entry.get("description") or "")]

    def _lines(self, each: Statement) -> list[str]:
        writer, value, words = self.writer, self._tidy(each.value), self._dialect.statements
        writer.node = self._identifiers.get(each.node, "term")
        wish = "_".join(filter(None, [each.node, each.suffix]))
        identifier = self._names.claim(wish) if each.suffix else self._identifiers[each.node]
        is_spelled = not each.suffix and each.node not in _AXES and not each.node.endswith("__")
        self.sites[each] = each.node if is_spelled else self._site_names.claim(wish)
        fields = {"site": repr(self.sites[each]), "size": self._size(each, value)}
        ops = [self._tidy(op) for op in each.reads]

        def line(operands: list[str]) -> str:
            text = operands[-1] if operands else ""
            if each.kind in ("record", "factor") and value.is_const:
                text = writer.word("broadcast", text, value.shape)
            if each.law:
                family, arguments = self._dialect.distributions[each.law.family]
                given = zip(each.law.parameters, ops, operands, strict=False)
                arguments = arguments.format(**{name: _argument(name, op, own) for name, op, own in given})
                fields.update(family=family, arguments=arguments)
            call = text if each.kind == "define" else words[each.kind].format(value=text, **fields).replace(", ,", ",")
            if each.kind == "sample" and each.law and _is_discrete(each.law.family):
                call = writer.word("float", call)
            return call if each.kind in ("observe", "factor") else f"{identifier} = {call}"

        if each.law and "logits" in each.law.parameters:
            ops = [self._tidy.shaped(ops[0], (each.reads[0].shape[0], *value.shape))]
        is_named = each.kind == "sample" or (each.kind in ("record", "define") and bool(value.args))
        lines = writer.lines_for(ops, line, value if is_named else None)
        if is_named:
            writer.names[value] = identifier
        return lines

    def _size(self, each: Statement, value: Op) -> str:
        words = self._dialect.statements
        if not value.shape or each.kind not in ("sample", "record"):
            return ""
        if each.suffix not in ("", "z"):
            return words["shape"].format(shape=value.shape)
        domain = self._dataset.domain(each.node)
        cells = self._outline.reported.get(each.node, range(domain.size))
        key = domain.plates if len(cells) == domain.size else (each.node, "missing")
        if key not in self._dims:
            self._dims[key] = self._site_names.claim("_".join(key))
            self.coords[self._dims[key]] = [domain.label(cell) for cell in cells]
        return words["dims"].format(shape=value.shape, dims=repr(self._dims[key]))


def _argument(name: str, op: Op, text: str) -> str:
    """Libraries want categories along the last axis, and a count as an integer."""
    if name == "logits" and len(op.shape) > 1:
        return f"{text}.T"
    if name == "n":
        return str(int(op.value)) if op.is_const and not op.shape else f"{text}.astype('int64')"
    return text


def _is_discrete(family: str) -> bool:
    return family == "Categorical" or getattr(BUILT_IN.get(family), "discrete", False)


def _plain(setting: Any) -> str:
    is_mapping = isinstance(setting, Mapping)
    return f"({', '.join(f'{key}: {value}' for key, value in setting.items())})" if is_mapping else f"along {setting}"
