"""YAML with positions, to Pydantic models, to expression trees. Knows no data."""
