"""Names resolved and plates checked: the typed graph, and the distributions. Knows no data."""
