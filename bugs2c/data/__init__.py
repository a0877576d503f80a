"""Data and initial values, from files of every dialect and from Python objects."""

from bugs2c.data.document import Document, document_from_text, read_document
from bugs2c.data.gathering import Gathered, gather, gather_chains, read_data
from bugs2c.data.values import Array, Values
from bugs2c.data.writers import write_r_dump, write_s_list

__all__ = [
    "Array",
    "Document",
    "Gathered",
    "Values",
    "document_from_text",
    "gather",
    "gather_chains",
    "read_data",
    "read_document",
    "write_r_dump",
    "write_s_list",
]
