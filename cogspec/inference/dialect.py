"""What a backend tells `export` about its library. It is all text, so that exporting imports no library."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Dialect:
    library: str
    vocabulary: Mapping[str, str]
    """As for `print_function`. Operands may also be Python numbers and NumPy arrays."""
    distributions: Mapping[str, tuple[str, str]]
    """For cogspec's name, the library's, and its arguments in terms of cogspec's canonical parameters.

    `Flat`, `Normal`, `Uniform` and `Categorical` are required. A name that ends in `Logit` takes `{logit}` for `{p}`.
    """
    statements: Mapping[str, str]
    """Format strings for `sample`, `observe`, `factor` and `record`; for a site's `shape` or `dims`; for the lines that
    `open` the function `model(predict=False)` and that `leave` it; and for the call that will `run` the sampler."""
    sources: Sequence[Path]
    """Python files, from which a script copies each import and definition that it needs. One defines `diagnose`."""
    setup: str = ""
    """Lines that follow the imports."""
