"""The rectangles of plates on the grid. A plate that no single rectangle fits is drawn as several."""

from dataclasses import dataclass

from cogspec.render.diagram.grid import Cell
from cogspec.render.diagram.structure import Structure


@dataclass(frozen=True)
class Panel:
    plate: str
    members: frozenset[int]
    low: Cell
    high: Cell


def panels_of(structure: Structure, cells: list[Cell]) -> list[Panel]:
    """Inner ones first. Each holds only nodes of its plate, and every other node is clear of it."""
    panels = [panel for plate in reversed(structure.captions) for panel in _cover(structure, plate, cells)]
    return sorted(panels, key=lambda panel: len(panel.members))


def _cover(structure: Structure, plate: str, cells: list[Cell]) -> list[Panel]:
    own = frozenset(structure.members(plate))

    def around(nodes: frozenset[int]) -> Panel | None:
        columns, rows = zip(*(cells[node] for node in nodes), strict=True)
        left, right, top, bottom = min(columns), max(columns), min(rows), max(rows)
        touched = frozenset(n for n, (x, y) in enumerate(cells) if left - 2 < x < right + 2 and top <= y <= bottom)
        if not touched <= own:
            return None
        return Panel(plate, nodes, (left, top), (right, bottom)) if touched == nodes else around(touched)

    if whole := around(own):
        return [whole]
    pieces: list[Panel] = []
    for node in sorted(own):
        if not any(node in piece.members for piece in pieces):
            merged = (around(piece.members | {node}) for piece in pieces)
            new = next(filter(None, merged), Panel(plate, frozenset([node]), cells[node], cells[node]))
            pieces = [piece for piece in pieces if not piece.members <= new.members] + [new]
    return pieces
