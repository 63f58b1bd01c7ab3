"""Bayesian cognitive models from a YAML description.

    fit = cogspec.load("retention_hier").fit()

Names load on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogspec.api.comparison import Comparison, compare
    from cogspec.api.exporting import export
    from cogspec.api.fit import Fit, open_results
    from cogspec.api.importing import import_bugs
    from cogspec.api.model import Model, load, loads
    from cogspec.api.recovery import Recovery, recover
    from cogspec.errors import InputError

__all__ = [
    "Comparison",
    "Fit",
    "InputError",
    "Model",
    "Recovery",
    "compare",
    "export",
    "import_bugs",
    "load",
    "loads",
    "open_results",
    "recover",
]

_HOMES = {
    **dict.fromkeys(("Model", "load", "loads"), "api.model"),
    **dict.fromkeys(("Fit", "open_results"), "api.fit"),
    **dict.fromkeys(("Comparison", "compare"), "api.comparison"),
    **dict.fromkeys(("Recovery", "recover"), "api.recovery"),
    "export": "api.exporting",
    "import_bugs": "api.importing",
    "InputError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogspec' has no attribute {name!r}")
    return getattr(import_module(f"cogspec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
