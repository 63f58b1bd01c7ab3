"""Names for nodes, plates and columns that are legal, distinct and close to the model's own."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, count

from cogspec.bugs.tree import spelling
from cogspec.spec.parser import is_name

_TAKEN_BY_THE_LANGUAGE = ("PI", "NA", "NaN", "true", "false", "True", "False", "TRUE", "FALSE", "null")
_COUNT_PREFIX = re.compile(r"(?:[nN]um(?:ber)?(?:_of)?|[nN]r?(?=_)|[nN])_?(?P<rest>[^\W\d_]\w{2,})|(?P<whole>\w{3,}s)")
_SHORT_WORD = 3


def legal(name: str) -> str:
    plain = spelling(name).replace(".", "_")
    return plain if is_name(plain) and plain not in _TAKEN_BY_THE_LANGUAGE else f"{plain}_"


def counted_thing(bound: str) -> str | None:
    """`nSubjects`, `n.subj` and `items` count a subject, a subj and an item."""
    found = _COUNT_PREFIX.fullmatch(bound.replace(".", "_"))
    if not found:
        return None
    word = (found["rest"] or found["whole"]).lower()
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=ss)es$|(?<=[^sui])s$", "", word)


def is_word(name: str) -> bool:
    return len(name) >= _SHORT_WORD


class Names:
    """Nodes and plates share one set of names. Headers are kept distinct whatever their case, as files are read so."""

    def __init__(self, variables: Iterable[str]) -> None:
        self._reserved = {legal(name).casefold() for name in variables}
        self._taken: set[str] = set()
        self._headers: set[str] = set()

    def claim(self, candidates: Sequence[str], owner: str = "") -> str:
        """The first free candidate. One that spells a variable of the model is free only to that `owner`."""
        numbered = (f"{legal(candidates[0])}_{number}" for number in count(2))
        name = next(
            name
            for name in map(legal, chain(candidates, numbered))
            if name not in self._taken and (name.casefold() not in self._reserved or name == legal(owner))
        )
        self._taken.add(name)
        return name

    def header(self, name: str) -> str:
        numbered = (f"{name}_{number}" for number in count(2))
        free = next(each for each in chain([name], numbered) if each.casefold() not in self._headers)
        self._headers.add(free.casefold())
        return free
