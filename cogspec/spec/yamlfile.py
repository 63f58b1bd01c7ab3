"""YAML to plain values, with the position of every key and value.

Scalars are resolved here and not by PyYAML, whose YAML 1.1 rules read `no` as false and `007` as octal.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from cogspec.errors import InputError, Mistakes, Position

MOST_BYTES = 2_000_000
MOST_VALUES = 200_000
MOST_DEPTH = 30

type KeyPath = tuple[str | int, ...]

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_QUOTING_HINT = (
    "put quotes round text that holds ': ' or ' #', starts with a symbol, or has a comma or bracket in {...}"
)


@dataclass
class Places:
    """Where each value, and the key that introduces it, stands in its file."""

    values: dict[KeyPath, Position] = field(default_factory=dict)
    keys: dict[KeyPath, Position] = field(default_factory=dict)

    def value(self, *path: str | int) -> Position | None:
        """The value's position, or that of the nearest thing that holds it."""
        return self.values.get(path) or self.key(*path)

    def key(self, *path: str | int) -> Position | None:
        for length in range(len(path), -1, -1):
            if found := self.keys.get(path[:length]) or self.values.get(path[:length]):
                return found
        return None


def read_yaml(text: str, file: str) -> tuple[Any, Places]:
    reader = _Reader(text, file)
    try:
        root = yaml.compose(text, Loader=_ShallowLoader)
    except yaml.MarkedYAMLError as error:
        raise reader.explain(error) from None
    except yaml.reader.ReaderError as error:
        place = Position(file, text.count("\n", 0, error.position) + 1, 1)
        raise InputError("this line holds a control character, so the file is not YAML text", place) from None
    except (ValueError, OverflowError):
        raise InputError(f"{file} has an escape or a directive that YAML cannot read") from None
    value = None if root is None else reader.convert(root, ())
    reader.mistakes.raise_any()
    return value, reader.places


class _ShallowLoader(yaml.BaseLoader):
    """Refuses deep nesting while scanning, where each level makes PyYAML slower."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > MOST_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"nested more than {MOST_DEPTH} deep", problem_mark=self.get_mark())
        super().fetch_more_tokens()


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.lines = re.split("\r\n|[\n\r\x85\u2028\u2029]", text)
        self.places = Places()
        self.mistakes = Mistakes()
        self.budget = MOST_VALUES

    def position(self, mark: Any) -> Position:
        text = self.lines[mark.line] if mark.line < len(self.lines) else ""
        return Position(self.file, mark.line + 1, mark.column + 1, text)

    def explain(self, error: yaml.MarkedYAMLError) -> InputError:
        place = self.position(error.problem_mark or error.context_mark)
        if "'\\t'" in str(error.problem):
            return InputError("a tab character stands here", place, hint="YAML is indented and spaced with spaces")
        hint = f"check the indentation, and {_QUOTING_HINT}"
        return InputError(f"this is not valid YAML: {error.problem or error.context}", place, hint=hint)

    def convert(self, node: yaml.Node, path: KeyPath) -> Any:
        place = self.position(node.start_mark)
        self.budget -= 1 + (len(node.value) // 100 if isinstance(node, yaml.ScalarNode) else 0)
        if self.budget < 0 or len(path) > MOST_DEPTH:
            message = f"with its aliases expanded, the spec has over {MOST_VALUES:,} values or {MOST_DEPTH} levels"
            raise InputError(message, place, hint="keep large data in a file")
        if isinstance(node, yaml.ScalarNode):
            self.places.values[path] = place.shifted(1) if node.style in ("'", '"') else place
            return self.scalar(node, place)
        self.places.values[path] = place
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*path, index)) for index, item in enumerate(node.value)]
        return self.mapping(node, path)

    def scalar(self, node: yaml.ScalarNode, place: Position) -> Any:
        if re.search("[\ud800-\udfff\0]", node.value):
            raise InputError("this text holds an escape that is not a character", place)
        if node.style is not None:
            return node.value
        if _WHOLE_NUMBER.fullmatch(node.value):
            return int(node.value)
        return _WORDS.get(node.value, node.value)

    def mapping(self, node: yaml.Node, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            place = self.position(key_node.start_mark)
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError("a key must be plain text", place, hint=_QUOTING_HINT)
            key = key_node.value
            self.scalar(key_node, place)
            if getattr(node, "flow_style", False):
                self.refuse_split_call(value_node)
            if key == "<<" and isinstance(value_node, yaml.MappingNode):
                merged |= self.convert(value_node, (*path, key))
            elif key in own:
                first = self.places.keys[(*path, key)].line
                self.mistakes.add(InputError(f"{key} is given twice; the first is on line {first}", place))
            else:
                self.places.keys[(*path, key)] = place
                own[key] = self.convert(value_node, (*path, key))
        return merged | own

    def refuse_split_call(self, node: yaml.Node) -> None:
        if isinstance(node, yaml.ScalarNode) and not node.style and node.value.count("(") > node.value.count(")"):
            raise InputError(
                f"inside {{...}}, YAML ends the text at the comma, which leaves '{node.value}'",
                self.position(node.start_mark),
                hint="put quotes round the whole expression, or write each key on its own line without braces",
            )
