"""The pieces of a page. Each escapes the text that it is given; only `section` and `page` take markup."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from cogspec.analysis.files import replace_file
from cogspec.analysis.store import writing
from cogspec.errors import InputError
from cogspec.render.escape import xml_text
from cogspec.render.plots.figure import Figure

STYLE = """
.cogspec { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #1a1a1a; background: #fff; max-width: 920px;
  margin: 0 auto; padding: 8px 20px 24px; overflow-wrap: anywhere }
.cogspec h1 { font-size: 26px; line-height: 1.2; margin: 24px 0 8px }
.cogspec h2 { font-size: 19px; margin: 40px 0 12px; padding-bottom: 4px; border-bottom: 1px solid #ddd }
.cogspec p { margin: 8px 0 }
.cogspec a { color: #1f6fb2; text-decoration: none }
.cogspec nav { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 16px 0; font-size: 14px }
.cogspec .aside { color: #555; font-size: 13.5px }
.cogspec .good, .cogspec .bad { padding: 10px 14px; margin: 16px 0; border-left: 4px solid #009e73;
  background: #eef8f4 }
.cogspec .bad { border-color: #d55e00; background: #fdf0e7 }
.cogspec figure { margin: 22px 0 30px; break-inside: avoid }
.cogspec figure > svg { max-width: 100%; height: auto; display: block }
.cogspec figcaption { color: #444; font-size: 13.5px; margin-top: 4px }
.cogspec .table { overflow-x: auto; margin: 10px 0 }
.cogspec table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums;
  border-block: 1.5px solid #1a1a1a; overflow-wrap: normal }
.cogspec th, .cogspec td { padding: 2px 12px; text-align: right; vertical-align: top }
.cogspec th { border-bottom: 1px solid #1a1a1a; padding-block: 5px }
.cogspec .text { text-align: left }
.cogspec tbody tr:nth-child(even) { background: #f6f7f8 }
.cogspec summary { cursor: pointer; font-size: 14px; margin: 4px 0 }
.cogspec pre { background: #f6f7f8; padding: 10px 14px; font-size: 12.5px; white-space: pre-wrap }
@media print { .cogspec nav { display: none } .cogspec h2 { break-after: avoid } }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def page(title: str, opening: Iterable[str], sections: Mapping[str, Sequence[str]]) -> str:
    """Sections with nothing in them are left out."""
    filled = {f"part-{number}": item for number, item in enumerate(sections.items(), start=1) if any(item[1])}
    links = "".join(f'<a href="#{key}">{xml_text(name)}</a>' for key, (name, _) in filled.items())
    lines = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<title>{xml_text(title)}</title><link rel="icon" href="data:,"><style>{STYLE}</style></head>',
        f'<body><main class="cogspec"><h1>{xml_text(title)}</h1>',
        *opening,
        f"<nav>{links}</nav>",
    ]
    for key, (name, parts) in filled.items():
        lines += [f'<section id="{key}"><h2>{xml_text(name)}</h2>', *parts, "</section>"]
    return "\n".join([*lines, "</main></body></html>\n"])


def paragraph(text: str | None, kind: str = "", lead: str = "") -> str:
    bold = f"<b>{xml_text(lead)}</b> " if lead else ""
    return f'<p class="{kind}">{bold}{xml_text(text or "")}</p>' if text or lead else ""


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first row is the header, and the first `left` columns are text. A short row's last cell spans the rest."""

    def line(row: Sequence[str], tag: str) -> str:
        styles = [' class="text"' * (column < left) for column in range(len(row))]
        if len(row) < len(rows[0]):
            styles[-1] = f' class="text" colspan="{len(rows[0]) - len(row) + 1}"'
        cells = (f"<{tag}{style}>{xml_text(cell)}</{tag}>" for style, cell in zip(styles, row, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(line(row, "td") for row in rows[1:])
    return f'<div class="table"><table><thead>{line(rows[0], "th")}</thead><tbody>{body}</tbody></table></div>'


def folded(label: str, markup: str) -> str:
    return f"<details><summary>{xml_text(label)}</summary>{markup}</details>"


def source(text: str) -> str:
    return "<pre>" + "\n".join(map(xml_text, text.splitlines())) + "</pre>"


def figure(shown: Figure) -> str:
    caption = f"<b>{xml_text(shown.title)}.</b> {xml_text(shown.caption)}"
    return f"<figure>{shown.svg()}<figcaption>{caption}</figcaption></figure>"


def save_page(path: Path, html: str) -> Path:
    """The suffix keeps a slip of the hand from replacing data or draws."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"a report is HTML, so {path} should end in .html")
    return replace_file(path, html)


def file_stem(name: str) -> str:
    """Safe on any file system."""
    return re.sub(r"[^\w-]+", "_", name).encode()[:200].decode(errors="ignore")


def save_pictures(pictures: Iterable[tuple[str, str]], folder: Path) -> list[Path]:
    """Each SVG under its name, numbered if two would be the same."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    paths, taken = [], set[str]()
    for name, svg in pictures:
        safe = file_stem(name)
        choices = (safe if number == 1 else f"{safe}-{number}" for number in count(1))
        stem = next(choice for choice in choices if choice.casefold() not in taken)
        taken.add(stem.casefold())
        paths.append(replace_file(folder / f"{stem}.svg", svg))
    return paths
