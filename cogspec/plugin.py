"""Everything that a backend may import. docs/backends.md describes the contract."""

from cogspec.errors import InputError
from cogspec.inference.adaptation import Metric, StepSize
from cogspec.inference.backend import Backend, Chains, Density, Engine, Setup, Trace
from cogspec.inference.background import in_background
from cogspec.inference.cache import (
    cache_folder,
    library_version,
    load_cached,
    store_cached,
    trim_cache,
)
from cogspec.inference.dialect import Dialect
from cogspec.inference.nuts import MOST_DEPTH, Point, transition
from cogspec.inference.windows import MOST_TRANSITIONS, Chain, Request, WindowedChains
from cogspec.ir.primitives import Array
from cogspec.ir.printer import Printed, print_function
from cogspec.passes.program import Program, Tuning

__all__ = [
    "Array",
    "Backend",
    "Chain",
    "Chains",
    "Density",
    "Dialect",
    "Engine",
    "InputError",
    "MOST_DEPTH",
    "MOST_TRANSITIONS",
    "Metric",
    "Point",
    "Printed",
    "Program",
    "Request",
    "Setup",
    "StepSize",
    "Trace",
    "Tuning",
    "WindowedChains",
    "cache_folder",
    "in_background",
    "library_version",
    "load_cached",
    "print_function",
    "store_cached",
    "transition",
    "trim_cache",
]
