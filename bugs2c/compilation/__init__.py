"""From a model file, or a stored model, to its loaded library."""
