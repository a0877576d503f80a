"""Model text of any dialect to a syntax tree."""

from bugs2c.syntax.layout import model_start
from bugs2c.syntax.parser import parse_definitions, parse_expression, parse_model, parse_statements
from bugs2c.syntax.walk import transformed, walk

__all__ = [
    "model_start",
    "parse_definitions",
    "parse_expression",
    "parse_model",
    "parse_statements",
    "transformed",
    "walk",
]
