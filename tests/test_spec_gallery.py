"""Finding gallery models, starting from one, and the JSON Schema that they all follow."""

from pathlib import Path

import jsonschema
import pytest
import yaml

from cogspec import gallery
from cogspec.data.binding import bind
from cogspec.errors import InputError
from cogspec.spec.json_schema import json_schema
from cogspec.spec.loader import load_file
from cogspec.spec.writing import spec_text
from cogspec.spec.yamlfile import read_yaml

FILES = sorted((Path(__file__).parents[1] / "specs").glob("*.yaml"))
VALIDATOR = jsonschema.Draft202012Validator(json_schema())


def test_entries_are_the_files_in_order():
    assert [spec.stem for spec in gallery.entries()] == sorted(path.stem for path in FILES)


def test_an_existing_file_wins_over_a_gallery_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rate").mkdir()
    Path("sdt").touch()
    assert gallery.locate("rate") in FILES
    assert gallery.locate("sdt") == Path("sdt")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("retension_hier", "did you mean retention_hier"),
        ("rate.yaml", "did you mean rate"),
        ("mine", "did you mean mine.yaml"),
        ("absent/zzz", "cogspec list"),
        (".", "is a folder"),
    ],
)
def test_an_unknown_name_gets_a_hint(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").touch()
    with pytest.raises(InputError, match=message):
        gallery.locate(name)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_started_spec_stands_alone_and_means_the_same(path, tmp_path):
    written = gallery.start_from(path.stem, "mine", tmp_path)
    assert written[0] == tmp_path / "mine.yaml"
    assert set(written) == {file for file in tmp_path.rglob("*") if file.is_file()}
    original, started = load_file(path), load_file(written[0])
    assert started.content == original.content
    assert bind(started).digest() == bind(original).digest()


def test_starting_never_overwrites(tmp_path):
    spec, data = gallery.start_from("retention_hier", "first.yaml", tmp_path)
    assert gallery.start_from("retention_pooled", "second", tmp_path)[1] == data
    spec.write_text("my model")
    with pytest.raises(InputError, match="first.yaml already exists"):
        gallery.start_from("rate", "first", tmp_path)
    data.write_text("my data")
    with pytest.raises(InputError, match="retention.csv already exists"):
        gallery.start_from("retention_hier", "third", tmp_path)
    assert (spec.read_text(), data.read_text()) == ("my model", "my data")
    assert not (tmp_path / "third.yaml").exists()


def test_starting_refuses_an_unknown_id_and_an_unwritable_folder(tmp_path):
    with pytest.raises(InputError, match="did you mean pledgers"):
        gallery.start_from("pledger", "mine", tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        gallery.start_from("rate", "mine", tmp_path / "file")


def test_written_text_reads_back_the_same():
    awkward = ["null", "12", "007", "", "a: b", "#x", "[a], b", " x", "!x", "θ\n", None, True, 3]
    content = {"description": "word " * 40, "data": {"values": {"k": awkward}}}
    assert read_yaml(spec_text(content), "spec")[0] == content


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_gallery_spec_follows_the_json_schema(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "text", ["name: x", "nodes: {x: {prior: y}}", "nodes: {x: 1}", "{nodes: {}, plates: {p: {size: 0}}}"]
)
def test_the_json_schema_refuses_a_wrong_shape(text):
    assert not VALIDATOR.is_valid(yaml.safe_load(text))


def test_the_json_schema_is_valid_and_describes_every_key():
    schema = json_schema()
    VALIDATOR.check_schema(schema)
    keys = [key for section in (schema, *schema["$defs"].values()) for key in section.get("properties", {}).values()]
    assert len(keys) > 40
    assert all(key.get("description") for key in keys)
