"""Runs the stages in order, from the text of a model to files that have been verified."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cogspec.bugs import idioms, pieces
from cogspec.bugs.censoring import settle_bounds
from cogspec.bugs.columns import Tables
from cogspec.bugs.cycles import untangle
from cogspec.bugs.datafiles import Data
from cogspec.bugs.grouping import nest_groups
from cogspec.bugs.model import Model
from cogspec.bugs.naming import Names, legal
from cogspec.bugs.nodes import choose_inner_plate, node_entry
from cogspec.bugs.parser import parse_model
from cogspec.bugs.plates import Plates
from cogspec.bugs.scopes import Draft
from cogspec.bugs.unrolling import unroll
from cogspec.bugs.variables import join
from cogspec.bugs.verification import verify
from cogspec.bugs.writing import data_files, spec_with_comments
from cogspec.data.binding import bind
from cogspec.errors import InputError, Problem, blame, shortened
from cogspec.passes.compiler import compile_model
from cogspec.spec.loader import load_text

_DRAFT = "<draft>"


@dataclass(frozen=True)
class Translation:
    spec: str
    tables: dict[str, str]
    """The text of each CSV file, by its name."""
    notes: list[str]
    indices: dict[str, list[str]]


def translate_model(
    text: str, file: Path, data: Data, stem: str, as_csv: Callable[[Mapping[str, list[float]]], str]
) -> Translation:
    """`stem` starts the name of each table."""
    program = parse_model(text, str(file))
    model = unroll(program, data)
    for rewrite in (
        settle_bounds,
        idioms.fix_totals,
        idioms.drop_cuts,
        idioms.restore_exponentials,
        idioms.order_sorted,
        idioms.invert_precisions,
        idioms.unsign_times,
        idioms.note_assumptions,
        pieces.split_mixed,
        pieces.trim_overruns,
    ):
        rewrite(model)
    draft, nodes = _draft(model), {}
    for step in (choose_inner_plate, node_entry):
        for name, variable in draft.variables.items():
            with blame(variable.definitions[0].position):
                nodes[draft.nodes[name]] = step(draft, variable)
    notes = {draft.nodes[name]: own for name, own in model.notes.items() if name in draft.nodes}
    general = [note for name, own in model.notes.items() if name not in draft.nodes for note in own]
    tables = {name: as_csv(table.contents()) for name, table in data_files(draft, stem).items()}
    heading = {"name": shortened(file.stem, 200), "description": shortened(program.comment, 2000)}
    comments = notes | {"": [f"Imported from {shortened(file.name, 200)}.", *general]}
    spec = spec_with_comments(draft, heading, list(tables), nodes, comments)
    choices = [*general, *(f"{name}: {note}" for name, own in notes.items() for note in own)]
    indices = {draft.nodes[name]: [plate.name for plate in axes] for name, axes in draft.plates.axes.items()}
    translation = Translation(spec, tables, choices, indices)
    _check(model, draft, translation)
    return translation


def _draft(model: Model) -> Draft:
    variables = untangle(join(model), model.known)
    names = Names(model.known)
    # A name that needs no change keeps its claim over one that comes to be spelled like it.
    nodes = {name: names.claim([name], name) for name in sorted(variables, key=lambda name: legal(name) != name)}
    observed = {definition.name for definition in model.definitions if model.is_observed(definition)}
    plates = Plates(variables.values(), names, observed)
    nest_groups(variables, plates, model.known)
    return Draft(model.known, variables, nodes, plates, Tables(names), {})


def _check(model: Model, draft: Draft, translation: Translation) -> None:
    """Reads the files back as `cogspec run` would."""
    with tempfile.TemporaryDirectory() as folder:
        for name, table in translation.tables.items():
            Path(folder, name).write_text(table, encoding="utf-8")
        try:
            dataset = bind(load_text(translation.spec, _DRAFT, Path(folder)))
            verify(model, draft, dataset)
            compile_model(dataset)
        except InputError as error:
            error.problems = [_at_statement(problem, draft, translation.spec, folder) for problem in error.problems]
            raise


def _at_statement(problem: Problem, draft: Draft, spec: str, folder: str) -> Problem:
    """What the spec's own stages refuse is blamed on the statement that it came from."""
    if problem.position and problem.position.file != _DRAFT:
        return problem
    places = {draft.nodes[name]: variable.definitions[0].position for name, variable in draft.variables.items()}
    above = spec.split("\n")[: problem.position.line if problem.position else 0]
    names = [problem.node or "", *(line.strip(" :") for line in reversed(above)), *places]
    message = f"as a spec, this would be refused: {problem.message.replace(folder + os.sep, '')}"
    return Problem(message, next(places[name] for name in names if name in places))
