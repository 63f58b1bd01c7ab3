"""Copies imports and definitions out of Python files, without running them."""

import ast
from collections.abc import Iterable
from pathlib import Path


def names_used(source: str | ast.AST) -> set[str]:
    tree = ast.parse(source) if isinstance(source, str) else source
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


class Definitions:
    """The top-level names of some files. Where two files have a name, the first gives it."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._imports: dict[str, tuple[str, str]] = {}
        self._blocks: dict[str, tuple[str, set[str]]] = {}
        for path in paths:
            source = path.read_text(encoding="utf-8")
            for node in ast.parse(source).body:
                self._read(node, source.splitlines())

    def _read(self, node: ast.stmt, lines: list[str]) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            opening = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            for alias in node.names:
                self._imports.setdefault(alias.asname or alias.name, (opening, ast.unparse(alias)))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
            name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
            decorators = getattr(node, "decorator_list", [])
            first = min(each.lineno for each in (node, *decorators))
            self._blocks.setdefault(name, ("\n".join(lines[first - 1 : node.end_lineno]), names_used(node)))

    @property
    def names(self) -> set[str]:
        return {*self._imports, *self._blocks}

    def needed_by(self, source: str) -> set[str]:
        needed = names_used(source)
        while True:
            own = needed & self._blocks.keys()
            if (wider := needed.union(*(self._blocks[name][1] for name in own))) == needed:
                return needed & self.names
            needed = wider

    def imports(self, names: set[str]) -> list[str]:
        found = sorted(self._imports[name] for name in names & self._imports.keys())
        openings = dict.fromkeys(opening for opening, _ in found if opening != "import")
        joined = (f"{opening} {', '.join(alias for own, alias in found if own == opening)}" for opening in openings)
        return [*(f"import {alias}" for opening, alias in found if opening == "import"), *joined]

    def blocks(self, names: set[str]) -> list[str]:
        return [text for name, (text, _) in self._blocks.items() if name in names]
