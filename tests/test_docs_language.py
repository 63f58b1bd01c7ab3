"""The examples and tables in the pages on the language and on data are true."""

import re
from pathlib import Path

import pytest

from cogspec.data import cells
from cogspec.data.binding import bind
from cogspec.data.selection import read_tables
from cogspec.errors import InputError
from cogspec.model import along, ordering, plates
from cogspec.model.distributions import BUILT_IN
from cogspec.model.expressions import FUNCTIONS
from cogspec.model.resolve import build_graph
from cogspec.spec import loader, parser, yamlfile
from cogspec.spec.json_schema import json_schema
from cogspec.spec.schema import MOST_LEVELS

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {name: (DOCS / name).read_text(encoding="utf-8") for name in ("language.md", "from-bugs.md", "data.md")}
# A block is a file if a line with its name stands above it.
BLOCK = re.compile(r"(?ms)^(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)^```")
EXAMPLES = [
    pytest.param(text, id=f"{page}-{number}")
    for page in PAGES
    for number, (name, kind, text) in enumerate(BLOCK.findall(PAGES[page]))
    if kind == "yaml" and name != "faulty.yaml"
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, _, text in BLOCK.findall("\n".join(PAGES.values())):
        if name:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")


def completed(text):
    """An example that shows only `data` gets a node."""
    is_whole = re.search("(?m)^(nodes|extends):", text)
    return loader.load_text(text if is_whole else text + "nodes: {x: {dist: Poisson(1)}}")


@pytest.mark.parametrize("text", EXAMPLES)
def test_example_binds_to_its_data(text):
    dataset = bind(completed(text))
    assert dataset.observed or "observed" not in text
    assert all(found.table for found in dataset.observed.values())


def test_the_data_examples_give_the_rows_that_the_page_says():
    examples = [text for _, kind, text in BLOCK.findall(PAGES["data.md"]) if kind == "yaml"]
    _, (stacked,), (grid,) = (read_tables(completed(text), (), []) for text in examples)
    assert (stacked.numbers("rt").tolist(), stacked.labels("file")[1]) == ([0.52, 0.61], ["p01", "p02"])
    assert (len(grid), grid.headers) == (6, ["person", "question", "k"])


def test_the_error_shown_is_the_error_given():
    with pytest.raises(InputError) as refusal:
        bind(loader.load_file(Path("faulty.yaml")))
    assert f"```text\n{refusal.value}\n```" in PAGES["language.md"]


def test_every_key_function_and_distribution_is_in_the_reference():
    schema = json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", {})}
    code = " ".join(re.findall("`([^`\n]+)`", PAGES["language.md"] + PAGES["data.md"]) + [PAGES["data.md"]])
    assert keys | {*FUNCTIONS, *along.FUNCTIONS, *BUILT_IN} <= set(re.findall(r"\w+", code))
    assert [str(family) for family in BUILT_IN.values() if f"| `{family}` |" not in PAGES["language.md"]] == []


def test_the_limits_listed_are_the_limits_enforced():
    listed = re.findall(r"\| ([\d,]+) \|", PAGES["language.md"].partition("## Limits")[2])
    assert [int(number.replace(",", "")) for number in listed] == [
        *(yamlfile.MOST_BYTES, yamlfile.MOST_VALUES, yamlfile.MOST_DEPTH),
        *(loader.MOST_ANCESTORS, loader.MOST_NODES, plates.MOST_PLATES),
        *(parser.MOST_TOKENS, parser.MOST_BRACKETS, parser.MOST_DEPTH),
        *(ordering.MOST_CHAINED, ordering.MOST_DEPTH, MOST_LEVELS, cells.MOST_CELLS),
    ]


@pytest.mark.parametrize("dist", re.findall(r"(?m)^\| `d\w+\(.*\)` \| `(.*)` \|$", PAGES["from-bugs.md"]))
def test_translated_distribution_is_valid(dist):
    inputs = "".join(f"  {name}: {{observed: 1}}\n" for name in ("mu", "tau", "k", "a", "b", "p", "n", "w"))
    listed = "[option]" if "over=" in dist and "Categorical" not in dist else "[]"
    text = f"plates: {{option: {{size: 2}}}}\nnodes:\n{inputs}  x: {{plates: {listed}, dist: '{dist}'}}"
    assert build_graph(loader.load_text(text)).nodes["x"].draws[0].family.name == dist.partition("(")[0]
