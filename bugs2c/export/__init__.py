"""Write a model as a C project that builds where there is no Python."""
