"""Build a model's C into a shared library, cache it, and call it through cffi."""
