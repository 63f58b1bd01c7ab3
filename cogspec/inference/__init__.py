"""From a compiled model to converged draws of every node."""
