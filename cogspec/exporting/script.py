"""Puts a script and its data file together."""

import builtins
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cogspec.data.dataset import Dataset
from cogspec.errors import shortened
from cogspec.exporting.body import Body, comment
from cogspec.exporting.definitions import Definitions, names_used
from cogspec.exporting.outline import Outline, outline
from cogspec.exporting.tidy import FUNCTIONS
from cogspec.inference.dialect import Dialect

_OPENING = '''"""A {library} model, written by `cogspec export`. It needs the JSON file beside it, and not cogspec.

Run it to sample and print a summary, or import it and call `model()` or `run()`.

A node is a vector over its cells. Where precision needs it, a line works from a node's logarithm or logit and not from
its name, so see what reads a node before you edit it. What follows from the data alone is already computed in the
JSON file, so for other data, export again.
"""'''
_DATA = """FILE = read_file()
# An array with a node's name holds its data, at the cells that read it. An index picks a cell or level for each cell of
# another node. A constant or a mask is part of a formula, computed from the data.
data = SimpleNamespace(**as_arrays(FILE['data']))
STARTS = [as_arrays(start) for start in FILE['starts']]
REPORTED = FILE['reported']"""
_ENDING = '''def run(**settings):
    """The draws of each node and the number of divergences. The keywords replace those of SETTINGS."""
    return {call}


if __name__ == '__main__':
    report(*run(), REPORTED, diagnose)'''
_OWN_NAMES = ("FILE", "data", "STARTS", "REPORTED", "SETTINGS", "model", "predict", "built", "run")
_MOST_UPDATES = 400


@dataclass(frozen=True)
class Script:
    source: str
    data: str
    """JSON, for a file that has the script's name."""
    omissions: list[str]
    """What a run of cogspec reports and the script does not."""
    modules: set[str]
    """Those that the script imports, whose names it must not have."""


def write_script(dataset: Dataset, dialect: Dialect) -> Script:
    spec = dataset.graph.spec
    wishes = spec.document.sampling.model_dump(exclude={"backend", "device"}, exclude_none=True)
    settings: dict[str, Any] = {"chains": 4, "draws": 1000, "warmup": 1000, "target_accept": 0.9, "seed": 0} | wishes
    plan = outline(dataset, dialect.distributions.keys(), settings["chains"], settings["seed"])
    if plan.sampled.plain.tightened or plan.sampled.plain.centrings:
        # These are the models that cogspec would tune with a pilot run.
        settings |= {"target_accept": 0.95, "draws": 2000} | wishes
    definitions = Definitions([Path(__file__).with_name("standalone.py"), *dialect.sources])
    body = Body(plan, dialect, [*_OWN_NAMES, *FUNCTIONS, *definitions.names, *dir(builtins)])
    call = dialect.statements["run"].format(
        steps="metropolis(model, FILE['walks'], propose)" if plan.sampled.compiled.walks else None,
        jittered_starts="STARTS[0]" if plan.sampled.may_jitter else "STARTS",
    )
    ending, helpers = _ENDING.format(call=call), _helpers(body)
    above = definitions.needed_by("\n".join([_DATA, dialect.setup, *helpers, body.source]))
    below = definitions.needed_by(ending) - above
    imports, omissions = definitions.imports(above | below), _omissions(plan)
    about = [spec.title, spec.content.get("description"), spec.content.get("reference"), *omissions]
    notes = "\n#\n".join("\n".join(comment(text, 118)) for text in about if text)
    modules = {line: line.split()[1].partition(".")[0] for line in imports}
    standard = [line for line in imports if modules[line] in sys.stdlib_module_names]
    groups = "\n".join(standard), "\n".join(line for line in imports if line not in standard)
    head = [_OPENING.format(library=dialect.library), notes, *groups, f"SETTINGS = {settings}", dialect.setup]
    blocks = [
        "\n\n".join(filter(None, head)),
        *definitions.blocks(above),
        _DATA,
        *helpers,
        body.source,
        *definitions.blocks(below),
    ]
    return Script(
        "\n\n\n".join([*blocks, ending]) + "\n", _as_json(_file(plan, body)), omissions, set(modules.values())
    )


def _helpers(body: Body) -> list[str]:
    written: dict[str, str] = {}
    while wanted := names_used("\n".join([body.source, *written.values()])) & FUNCTIONS.keys() - written.keys():
        written |= {name: body.writer.helper(name) for name in wanted}
    return [written[name] for name in FUNCTIONS if name in written]


def _omissions(plan: Outline) -> list[str]:
    hypotheses = ", ".join(plan.sampled.compiled.dataset.graph.hypotheses)
    return [
        *(f"Not reported: {name}, because {reason}." for name, reason in plan.left_out.items()),
        *[f"Not reported: the Bayes factors for {hypotheses}."] * bool(hypotheses),
    ]


def _file(plan: Outline, body: Body) -> dict[str, Any]:
    dataset, sampled = plan.sampled.compiled.dataset, plan.sampled
    sites = {each.value: body.sites[each] for each in plan.model if each.kind == "sample"}
    starts = {name: sampled.starts(site) for site, name in sites.items()}
    own_sites = {each.node: site for each, site in body.sites.items() if not each.suffix}
    reported: dict[str, Any] = {}
    for name, cells in plan.reported.items():
        reported[own_sites[name]] = entry = {
            "elements": [shortened(dataset.element(name, cell), 200) for cell in cells]
        }
        if plate := dataset.graph.nodes[name].level_of:
            levels = dataset.layout.levels[plate]
            entry["levels"] = [shortened(levels.label(level), 200) for level in range(len(levels))]
    walks = {
        sites[held.site]: {
            "move": held.move,
            "shape": held.start.shape,
            "range": held.site.range,
            "least": held.start[0].tolist(),
            "counts": held.counts.tolist(),
            "updates": min(_MOST_UPDATES, held.site.size * (2 if held.counts.max() <= 8 else 8)),
        }
        for held in (walk.held for walk in sampled.compiled.walks)
    }
    return {
        "data": {name: values.tolist() for name, values in body.file.arrays.items()},
        "coords": body.coords,
        "reported": reported,
        "walks": walks,
        "starts": [
            {name: values[:, chain].squeeze().tolist() for name, values in starts.items()}
            for chain in range(len(sampled.positions))
        ],
    }


def _as_json(file: dict[str, Any]) -> str:
    """With a line for each array, which `json.dumps` has no setting for."""

    def section(content: Any) -> str:
        if isinstance(content, list):
            return "[\n" + ",\n".join(f"  {json.dumps(each)}" for each in content) + "\n ]"
        return "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in content.items()) + "\n }"

    return "{\n" + ",\n".join(f" {json.dumps(key)}: {section(content)}" for key, content in file.items()) + "\n}\n"
