"""Everything that a backend may import. docs/backends.md describes the contract."""


__all__ = [
    *("Array", "Backend", "Chains", "Density", "Engine", "Program", "Setup", "Trace", "Tuning"),
    *("Printed", "print_function"),
    *("MOST_DEPTH", "MOST_TRANSITIONS", "Chain", "Metric", "Request", "StepSize", "WindowedChains"),
    *("cache_folder", "load_cached", "store_cached"),
]
