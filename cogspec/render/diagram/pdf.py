"""A picture as a one-page vector PDF. Matplotlib's writer takes longer to import than the rest takes to run."""

import zlib

from cogspec.render.diagram.fonts import Glyph
from cogspec.render.diagram.geometry import Point, between
from cogspec.render.diagram.picture import DASH, LINE_WIDTH, WHITE, Frame, Head, Line, Mark, Picture, Text


def to_pdf(picture: Picture) -> bytes:
    left, top, right, bottom, _ = picture.page
    glyphs = {p.glyph.key: p.glyph for mark in picture.marks if isinstance(mark, Text) for p in mark.glyphs()}
    forms = " ".join(f"/{key} {number} 0 R" for number, key in enumerate(glyphs, 5))
    drawing = [f"1 0 0 -1 {-left:.2f} {bottom:.2f} cm {LINE_WIDTH} w", *(f"q {_draw(m)} Q" for m in picture.marks)]
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {right - left:.2f} {bottom - top:.2f}] /Contents 4 0 R "
        f"/Resources << /XObject << {forms} >> >> >>".encode(),
        _stream("", "\n".join(drawing)),
        *(_stream("/Subtype /Form /BBox [-2 -4 4 2] /Resources << >>", _outline(glyph)) for glyph in glyphs.values()),
    ]
    content, offsets = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", []
    for number, body in enumerate(objects, 1):
        offsets.append(len(content))
        content += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    size = len(objects) + 1
    table = f"xref\n0 {size}\n0000000000 65535 f \n" + "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    return content + f"{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(content)}\n%%EOF\n".encode()


def _stream(entries: str, operators: str) -> bytes:
    packed = zlib.compress(operators.encode())
    return f"<< {entries} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n".encode() + packed + b"\nendstream"


def _draw(mark: Mark) -> str:
    match mark:
        case Frame():
            paint = "s" if mark.fill is None else "b"
            return f"{mark.stroke / WHITE:.2f} G {(mark.fill or 0) / WHITE:.2f} g {_path(mark.shape.outline())} {paint}"
        case Line():
            return f"[{DASH if mark.is_dashed else ''}] 0 d {_path(mark.points)} S"
        case Head():
            return f"{_path(mark.points)} f"
    return "\n".join(
        f"q {x_scale:.3f} 0 0 {y_scale:.3f} {x:.2f} {y:.2f} cm /{glyph.key} Do Q"
        for glyph, x, y, x_scale, y_scale in mark.glyphs()
    )


def _path(points: list[Point]) -> str:
    return " ".join(f"{x:.2f} {y:.2f} {'l' if number else 'm'}" for number, (x, y) in enumerate(points))


def _outline(glyph: Glyph) -> str:
    steps = []
    for contour in glyph.contours:
        current = contour[0][0]
        for number, (*control, end) in enumerate(contour):
            # PDF has only cubic curves, whose controls lie two thirds of the way to the quadratic one.
            controls = [between(point, control[0], 2 / 3) for point in (current, end)] if control else []
            steps += [*(f"{x:.4f} {y:.4f}" for x, y in (*controls, end)), "c" if control else "l" if number else "m"]
            current = end
    return " ".join([*steps, "f"])
