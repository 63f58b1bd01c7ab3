"""Assembles the spec's text, with a comment on each choice, and names the files of its data."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from cogspec.bugs.columns import Column, Table
from cogspec.bugs.frames import distinct_rows
from cogspec.bugs.laws import OWN_DISTRIBUTIONS
from cogspec.bugs.plates import Plate, closure, innermost
from cogspec.bugs.scopes import Draft
from cogspec.bugs.text import plain_number
from cogspec.spec.writing import spec_text

_COMMENT_WIDTH = 110
_MOST_LISTED = 12


def data_files(draft: Draft, stem: str) -> dict[str, Table]:
    """By file name. A plate that is too irregular to declare gets a table of its levels, if it is in no other."""
    for plate in reversed(draft.plates.all):
        if not _declaration(plate) and not _is_listed(draft, plate):
            draft.tables.on(draft.plates.in_order([plate.base]))
    tables = [table for table in draft.tables.all.values() if table.plates]
    if len(tables) == 1:
        return {f"{stem}.csv": tables[0]}
    return {"-".join([stem, *(plate.header for plate in innermost(table.plates))]) + ".csv": table for table in tables}


def _is_listed(draft: Draft, plate: Plate) -> bool:
    """Whether a table has a row for each of its levels."""
    own = closure([plate.base])
    tables = [table for table in draft.tables.all.values() if plate.base in table.plates]
    return any(
        len(distinct_rows(each.rows[:, list(map(each.plates.index, own))])) == len(plate.rows) for each in tables
    )


def _declaration(plate: Plate) -> dict[str, Any]:
    labels = plate.labels.tolist()
    if plate.ancestors:
        return {}
    if labels == list(range(1, len(labels) + 1)):
        return {"size": len(labels)}
    return {"labels": labels} if len(labels) <= _MOST_LISTED else {}


def _is_plain(table: Table, column: Column) -> bool:
    """Whether its plate's `inputs` can list it."""
    return (
        len(innermost(table.plates)) == 1 and bool(column.stem) and column.node == column.header and not column.levels
    )


def _plate_entry(draft: Draft, plate: Plate) -> dict[str, Any]:
    entry: dict[str, Any] = {}
    if plate.same_as:
        entry["same_as"] = plate.same_as.name
    elif parents := [parent.name for parent in innermost(plate.ancestors)]:
        entry["within"] = parents if len(parents) > 1 else parents[0]
    elif not _is_listed(draft, plate):
        entry |= _declaration(plate)
    if plate.header != plate.name:
        entry["column"] = plate.header
    letters = [letter for letter in plate.letters if len(letter) == 1]
    if letters and len(plate.name) > 1:
        entry["index"] = letters[0]
    table = draft.tables.all.get(frozenset(draft.plates.in_order([plate])))
    if table and (inputs := [column.node for column in table.columns if _is_plain(table, column)]):
        entry["inputs"] = inputs
    return entry


def _input_entries(draft: Draft) -> dict[str, Any]:
    entries = {}
    for table in draft.tables.all.values():
        for column in (column for column in table.columns if column.stem and not _is_plain(table, column)):
            entry: dict[str, Any] = (
                {"plates": [plate.name for plate in innermost(table.plates)]} if table.plates else {}
            )
            entry["observed"] = True if column.header == column.node else column.header
            entries[column.node] = entry | ({"levels": column.levels.name} if column.levels else {})
    return entries


def spec_with_comments(
    draft: Draft,
    heading: Mapping[str, str],
    files: Sequence[str],
    nodes: Mapping[str, Any],
    notes: Mapping[str, list[str]],
) -> str:
    sources: list[Any] = list(files)
    if scalars := draft.tables.all.get(frozenset()):
        sources.append({"values": {column.header: plain_number(column.values[0]) for column in scalars.columns}})
    families = {law.family for variable in draft.variables.values() for law in variable.laws}
    sections = {
        "data": sources[0] if len(sources) == 1 else sources,
        "plates": {plate.name: _plate_entry(draft, plate) for plate in draft.plates.in_order(draft.plates.all)},
        "nodes": _input_entries(draft) | dict(nodes),
        "distributions": {name: entry for name, entry in OWN_DISTRIBUTIONS.items() if name in families},
    }
    text = spec_text({key: value for key, value in (dict(heading) | sections).items() if value})
    above, mark, below = f"\n{text}".partition("\nnodes:")
    for name, own in notes.items():
        if name:
            below = below.replace(f"\n  {name}:\n", f"\n{_comment(own, '  ')}  {name}:\n", 1)
    return _comment(notes[""], "") + above + mark + below


def _comment(notes: Sequence[str], indent: str) -> str:
    lines = [line for note in notes for line in textwrap.wrap(note, _COMMENT_WIDTH)]
    return "".join(f"{indent}# {line}\n" for line in lines)
