"""Checks of a model against its data, against other models, and against its own simulations."""
