"""Array operations, their NumPy evaluator and their printer."""
