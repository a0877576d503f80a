"""Kernels for observations that are seen only in part."""

from dataclasses import replace

from bugs2c.algebra.expr import node
from bugs2c.algebra.simplify import call
from bugs2c.kernels.basic import Kernel, Output
from bugs2c.model.statements import Factor

_MARGINALS = {"draw_mnorm": "observed_mnorm", "draw_mt": "observed_mt"}  # Each takes the arguments of the draw.


def _threshold(factor: Factor) -> Kernel | None:
    if not factor.threshold or not factor.threshold.ends:
        return None
    (latent,), (low, high) = factor.threshold.latent, factor.threshold.ends
    outputs = (
        Output("set", call("max", node("plane", latent, tag="low"), low), latent, "low"),
        Output("set", call("min", node("plane", latent, tag="high"), high), latent, "high"),
    )
    return Kernel("threshold", "where it confines the value that it censors", outputs, is_hot=False)


def _interval(factor: Factor) -> Kernel | None:
    if not factor.interval_density:
        return None
    outputs = (Output("term", factor.interval_density),)
    return Kernel("interval", "the log probability of where it is confined", outputs, is_hot=False)


def _observed_part(factor: Factor) -> Kernel | None:
    if not factor.draw or factor.draw.op != "routine" or factor.draw.tag.name not in _MARGINALS:
        return None
    routine = node("routine", *factor.draw.args, tag=replace(factor.draw.tag, name=_MARGINALS[factor.draw.tag.name]))
    outputs = (Output("routine", routine, factor.target),)
    return Kernel("observed_part", "the log density of its observed cells", outputs, is_hot=False)


def kernels(factor: Factor) -> dict[str, Kernel | None]:
    return {"threshold": _threshold(factor), "interval": _interval(factor), "observed_part": _observed_part(factor)}
