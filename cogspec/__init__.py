"""Bayesian cognitive models from a YAML description.

    fit = cogspec.load("retention_hier").fit()

Names load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogspec.api.comparison import Comparison, compare
    from cogspec.api.fit import Fit, open_results
    from cogspec.api.model import Model, load, loads
    from cogspec.errors import InputError

__all__ = ["Comparison", "Fit", "InputError", "Model", "compare", "load", "loads", "open_results"]

_HOMES = {
    **dict.fromkeys(("Model", "load", "loads"), "api.model"),
    **dict.fromkeys(("Fit", "open_results"), "api.fit"),
    **dict.fromkeys(("Comparison", "compare"), "api.comparison"),
    "InputError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogspec' has no attribute {name!r}")
    return getattr(import_module(f"cogspec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
