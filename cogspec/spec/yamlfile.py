"""YAML to plain values, with the position of every key and value.

Scalars are resolved here and not by PyYAML, whose YAML 1.1 rules read `no` as false and `007` as octal.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from cogspec.errors import InputError, Mistakes, Position

MOST_BYTES = 1_000_000
MOST_VALUES = 50_000
MOST_DEPTH = 30

_TOKENS_PER_VALUE = 5
"""The most that YAML needs: a key, its value, and the marks before, between and after them."""
_CHARACTERS_PER_VALUE = 20
"""Long text counts as several values, because an alias can repeat it."""

type KeyPath = tuple[str | int, ...]

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_ANCHOR = re.compile(r"&\S+ *")
_WORDS = {"": None, "~": None, "null": None, "Null": None, "NULL": None, "true": True, "false": False}
_QUOTING_HINT = (
    "put quotes round text that holds ': ' or ' #', starts with a symbol, or has a comma or bracket in {...}"
)
_TOO_DEEP = f"the spec is nested more than {MOST_DEPTH} deep"
_TOO_MANY = f"the spec has more than {MOST_VALUES:,} values, counting each use of an alias"
_SIZE_HINT = "keep large data in a file"


@dataclass
class Places:
    """Where each value, and the key that introduces it, stands in its file."""

    values: dict[KeyPath, Position] = field(default_factory=dict)
    keys: dict[KeyPath, Position] = field(default_factory=dict)

    def value(self, *path: str | int) -> Position | None:
        """The value's position, or that of the nearest thing that holds it."""
        return self.values.get(path) or self.values.get(path[:-1]) or self.key(*path)

    def key(self, *path: str | int) -> Position | None:
        for length in range(len(path), -1, -1):
            if found := self.keys.get(path[:length]) or self.values.get(path[:length]):
                return found
        return None


def plain_value(text: str) -> Any:
    """What unquoted text means. Decimal numbers stay text, which keeps their spelling for labels."""
    return int(text) if _WHOLE_NUMBER.fullmatch(text) else _WORDS.get(text, text)


def read_yaml(text: str, file: str) -> tuple[Any, Places]:
    text = _with_plain_spaces(text)
    reader = _Reader(text, file)
    try:
        root = yaml.compose(text, Loader=_GuardedLoader)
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


def _with_plain_spaces(text: str) -> str:
    """Make spaces of the blanks that PyYAML refuses: pasted no-break spaces, and tabs that do not indent."""
    text = re.sub("(?m)(?:^|(?<=:))[ \xa0]+", lambda blanks: " " * len(blanks[0]), text)
    # The width of a tab that indents is anyone's guess, so it stays to be refused.
    return re.sub(r"(?m)(^ *+\t[ \t]*+[^\s#])|\t", lambda found: found[1] or " ", text)


class _Refusal(yaml.MarkedYAMLError):
    """Valid YAML that a spec may not hold. Its `note` is the hint."""


class _GuardedLoader(yaml.BaseLoader):
    """Refuses while scanning, which is where a large or deep file takes its time."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > MOST_DEPTH:
            raise _Refusal(problem=_TOO_DEEP, problem_mark=self.get_mark())
        if self.tokens_taken > _TOKENS_PER_VALUE * MOST_VALUES:
            raise _Refusal(problem=_TOO_MANY, problem_mark=self.get_mark(), note=_SIZE_HINT)
        super().fetch_more_tokens()

    def fetch_tag(self) -> None:
        # Ignoring a tag would read `where: !missing(rt)` as no filter at all.
        hint = "for negation write not; otherwise put quotes round the text"
        raise _Refusal(problem="! starts a YAML tag, and a spec has none", problem_mark=self.get_mark(), note=hint)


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
        if isinstance(error, _Refusal):
            return InputError(str(error.problem), place, hint=error.note)
        if "'\\t'" in str(error.problem):
            return InputError("a tab character stands here", place, hint="YAML is indented and spaced with spaces")
        hint = f"check the indentation, and {_QUOTING_HINT}"
        if error.context_mark and (opening := self.position(error.context_mark)).line < place.line:
            if "flow" in str(error.context) or "quoted" in str(error.context):
                return InputError("this bracket or quote is never closed", opening, hint=_QUOTING_HINT)
            if "simple key" in str(error.context):
                return InputError("this line is not `key: value`", opening, hint="write a colon, then a space")
        return InputError(f"this is not valid YAML: {error.problem or error.context}", place, hint=hint)

    def convert(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        place = self.position(node.start_mark)
        self.budget -= 1 + (len(node.value) // _CHARACTERS_PER_VALUE if isinstance(node, yaml.ScalarNode) else 0)
        if self.budget < 0:
            raise InputError(_TOO_MANY, place, hint=_SIZE_HINT)
        if depth > MOST_DEPTH:
            raise InputError(_TOO_DEEP, place, hint="an alias may not stand inside its own anchor")
        if isinstance(node, yaml.ScalarNode):
            self.places.values[path] = self.start_of_text(node, place)
            return self.scalar(node, place)
        self.places.values[path] = place
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*path, index), depth + 1) for index, item in enumerate(node.value)]
        return self.mapping(node, path, depth + 1)

    def scalar(self, node: yaml.ScalarNode, place: Position) -> Any:
        if re.search("[\ud800-\udfff\0]", node.value):
            raise InputError("this text holds an escape that is not a character", place)
        return node.value if node.style else plain_value(node.value)

    def start_of_text(self, node: yaml.ScalarNode, place: Position) -> Position:
        """Where a scalar's own characters begin, after its quote or its `>` line."""
        lines = self.lines[node.start_mark.line : node.end_mark.line + 1]
        if node.style in (">", "|") and len(lines) > 1:
            indent = len(lines[1]) - len(lines[1].lstrip())
            return Position(self.file, place.line + 1, indent + 1, lines[1], tuple(lines[2:]))
        column = place.column + (node.style in ("'", '"'))
        if anchor := _ANCHOR.match(place.line_text, place.column - 1):
            column += len(anchor[0])
        return Position(self.file, place.line, column, place.line_text, tuple(lines[1:]))

    def mapping(self, node: yaml.Node, path: KeyPath, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        # Merges go first, so that the mapping's own keys replace their places as well as their values.
        for key_node, value_node in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            place = self.position(key_node.start_mark)
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError("a key must be plain text", place, hint=_QUOTING_HINT)
            key = key_node.value
            self.scalar(key_node, place)
            if getattr(node, "flow_style", False):
                self.refuse_split_call(value_node)
            bases = value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]
            if key == "<<" and all(isinstance(base, yaml.MappingNode) for base in bases):
                for base in reversed(bases):
                    merged |= self.convert(base, path, depth)
            elif key in own:
                first = self.places.keys[(*path, key)].line
                self.mistakes.add(InputError(f"{key} is given twice; the first is on line {first}", place))
            else:
                self.places.keys[(*path, key)] = place
                own[key] = self.convert(value_node, (*path, key), depth)
        return merged | own

    def refuse_split_call(self, node: yaml.Node) -> None:
        if isinstance(node, yaml.ScalarNode) and not node.style and node.value.count("(") > node.value.count(")"):
            raise InputError(
                f"inside {{...}}, YAML ends the text at the comma, which leaves '{node.value}'",
                self.position(node.start_mark),
                hint="put quotes round the whole expression, or write each key on its own line without braces",
            )
