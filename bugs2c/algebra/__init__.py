"""A shared expression graph, and the mathematics done on it."""
