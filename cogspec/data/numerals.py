"""Numbers as people write them, and which decimal mark each column of a file uses."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogspec.data import arrays

# Excel translates TRUE and FALSE when it saves a CSV file.
_TRUE = ("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar")
_FALSE = ("false", "falsch", "faux", "falso", "onwaar")
_WORDS = dict.fromkeys(_TRUE, 1.0) | dict.fromkeys(_FALSE, 0.0) | {"nan": math.nan}

_SIGN = "[-+\u2212]?"
_EXPONENT = "[eE][-+]?[0-9]+"
_LEADING_GROUP = "[1-9][0-9]{0,2}"
_SPACERS = " \u00a0\u2009\u202f'\u2019"
# The typographic minus, and the full-width digits and signs of East Asian keyboards.
_TO_ASCII = {0x2212: ord("-")} | {ord(character) + 0xFEE0: ord(character) for character in "0123456789+-."}
_DIGITS_AND_MARKS = f"{_SIGN}[0-9.{_SPACERS}]*,[-+0-9eE.,]+"
_OTHER_MARK = {".": ",", ",": "."}


def _plain(mark: str) -> str:
    return f"[-+]?(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:{_EXPONENT})?"


def _grouped(mark: str) -> str:
    return f"{_SIGN}{_LEADING_GROUP}(?:[{_OTHER_MARK[mark]}{_SPACERS}][0-9]{{3}})+(?:[{mark}][0-9]+)?"


def _ambiguous(mark: str) -> str:
    """Like 1,234: the mark could set off decimals or thousands."""
    return f"{_SIGN}{_LEADING_GROUP}[{mark}][0-9]{{3}}"


def _proof(mark: str) -> str:
    """Numbers that make sense only if this is the decimal mark."""
    forms = [
        f"(?:0[0-9]*|[0-9]{{4,}})?[{mark}][0-9]+",
        f"[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}}|[0-9]+{_EXPONENT})",
        f"{_LEADING_GROUP}(?:[{_OTHER_MARK[mark]}{_SPACERS}][0-9]{{3}})+[{mark}][0-9]+",
    ]
    # 1.234.567 proves nothing: it is also what a German Excel makes of 1.234567.
    if mark == ".":
        forms.append(f"{_LEADING_GROUP}(?:,[0-9]{{3}}){{2,}}")
    return f"{_SIGN}(?:{'|'.join(forms)})"


@dataclass(frozen=True)
class Notation:
    """How one column writes numbers."""

    mark: str = "."
    settled: bool = False
    """Whether the mark is certain enough to take the other one, in 1,234 or 1.234, for a thousands separator."""

    def is_unsettled(self, text: str) -> bool:
        return not self.settled and re.fullmatch(_ambiguous(_OTHER_MARK[self.mark]), text) is not None

    def read(self, text: str) -> float:
        """The number, or infinity if the text is not one."""
        text = text.translate(_TO_ASCII)
        if re.fullmatch(_grouped(self.mark), text) and not self.is_unsettled(text):
            text = re.sub(f"[{_OTHER_MARK[self.mark]}{_SPACERS}]", "", text)
        if re.fullmatch(_plain(self.mark), text):
            return float(text.replace(",", "."))
        return _WORDS.get(text.lower(), math.inf)

    def read_all(self, texts: pa.Array) -> np.ndarray:
        """Like `read`, with the ordinary numbers converted in bulk."""
        values = np.empty(len(texts))
        is_plain = arrays.matches(texts, _plain(self.mark))
        plain = texts if is_plain.all() else texts.filter(arrays.from_numpy(is_plain))
        if self.mark == ",":
            plain = pc.replace_substring(plain, ",", ".")
        values[is_plain] = arrays.to_numpy(plain, np.float64)
        if not is_plain.all():
            codes, others = arrays.distinct(texts.filter(arrays.from_numpy(~is_plain)))
            values[~is_plain] = np.array([self.read(text) for text in others.to_pylist()])[codes]
        return values


def looks_numeric(text: str) -> bool:
    return any(not math.isinf(Notation(mark, settled=True).read(text)) for mark in ".,")


def _count(cells: pa.Array, marks: str, pattern: str) -> int:
    """How many cells match a pattern that needs one of the marks."""
    if not arrays.is_text(cells) or not any(arrays.may_contain(cells, mark) for mark in marks):
        return 0
    return int(arrays.matches(arrays.trimmed(cells), pattern).sum())


def choose_notations(columns: Sequence[pa.Array], delimiter: str | None) -> list[Notation]:
    """Each column's notation: by its own cells if they tell, else by the rest of the file.

    `delimiter` is None where cells have types, as in a workbook. There a point may have come from a numeric cell,
    so it neither separates thousands nor says anything about the text cells beside it.
    """
    if not any(_count(cells, ",", _DIGITS_AND_MARKS) for cells in columns):
        return [Notation()] * len(columns)
    commas = [_count(cells, ",", _proof(",")) for cells in columns]
    points = [_count(cells, ".,", _proof(".")) for cells in columns]
    notations = []
    for cells, n_commas, n_points in zip(columns, commas, points, strict=True):
        if n_commas or n_points:
            settled = delimiter is not None and not (n_commas and n_points)
            notations.append(Notation("," if n_commas > n_points else ".", settled))
        elif any(commas) and not any(points) and (delimiter or _count(cells, ",", _ambiguous(","))):
            # Between commas, a quoted "1,2" elsewhere may be a list, which is too weak to turn 1.234 into 1234.
            notations.append(Notation(",", settled=delimiter not in (None, ",")))
        else:
            # Semicolons suggest decimal commas, which a version number such as 2.1 elsewhere does not outweigh.
            notations.append(Notation(".", settled=any(points) and not any(commas) and delimiter not in (None, ";")))
    return notations


def describe_notation(cells: pa.Array, notation: Notation, delimiter: str | None) -> str | None:
    """What the user should be told about how a column's numbers are read."""
    other = _OTHER_MARK[notation.mark]
    if notation.settled and _count(cells, other, _ambiguous(other)):
        return f"read 1{other}234 as 1234"
    if notation.mark == ",":
        return "read decimal commas" if arrays.may_contain(cells, ",") else None
    if delimiter == ";" and _count(cells, ".", _ambiguous(".")) and not _count(cells, ".", _proof(".")):
        return "took the point in numbers like 1.234 for a decimal point"
    return None
