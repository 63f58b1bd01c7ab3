"""From a graph with its data to a Program that a backend can sample."""
