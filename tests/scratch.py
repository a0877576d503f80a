"""Libraries that are built past the cache of models, which must never hold a test's edits under a real model's name."""

from bugs2c.compiler import translate
from bugs2c.data import document_from_text
from bugs2c.native import builder
from bugs2c.native.toolchain import find_toolchain


def scratch_library(text, appended=""):
    """The path of a model's library, with this C after its own."""
    code = translate(document_from_text(text).program, None, {}) + appended
    return builder.build_library("scratch", code, find_toolchain(), builder.Stored(text)).library
