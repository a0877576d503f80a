"""Draws as plain data: the array, the names of its nodes, and what is known of the run behind it."""
