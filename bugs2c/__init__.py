"""Compile BUGS models to C, and sample from them."""

from importlib import import_module
from typing import TYPE_CHECKING

from bugs2c.errors import BugsError
from bugs2c.resources import VERSION

if TYPE_CHECKING:
    from bugs2c.api.calibration import calibrate
    from bugs2c.api.compilation import build, compile, load
    from bugs2c.api.fit import Fit, bayes_factors, compare
    from bugs2c.api.model import Model
    from bugs2c.api.stored import read_coda, read_run, resume
    from bugs2c.data import read_data

__all__ = [
    "BugsError",
    "Fit",
    "Model",
    "bayes_factors",
    "build",
    "calibrate",
    "compare",
    "compile",
    "load",
    "read_coda",
    "read_data",
    "read_run",
    "resume",
]
__version__ = VERSION

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Fit": "bugs2c.api.fit",
    "Model": "bugs2c.api.model",
    "bayes_factors": "bugs2c.api.fit",
    "build": "bugs2c.api.compilation",
    "calibrate": "bugs2c.api.calibration",
    "compare": "bugs2c.api.fit",
    "compile": "bugs2c.api.compilation",
    "load": "bugs2c.api.compilation",
    "read_coda": "bugs2c.api.stored",
    "read_data": "bugs2c.data",
    "read_run": "bugs2c.api.stored",
    "resume": "bugs2c.api.stored",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'bugs2c' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
