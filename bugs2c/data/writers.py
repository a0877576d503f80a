"""Values as text that other BUGS programs read."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from bugs2c.data.values import number_text


def write_s_list(values: Mapping[str, ArrayLike]) -> str:
    """Text that WinBUGS and OpenBUGS read back as the same values."""
    items = []
    for name, value in values.items():
        numbers = np.asarray(value, dtype=float)
        text = _vector_text([_winbugs_number(number) for number in numbers.ravel().tolist()], numbers.ndim)
        if numbers.ndim > 1:
            text = f"structure(.Data = {text}, .Dim = c({', '.join(map(str, numbers.shape))}))"
        items.append(f"{name} = {text}")
    return "list(\n" + ",\n".join(items) + ")\n"


def write_r_dump(values: Mapping[str, ArrayLike]) -> str:
    """Text that R and JAGS read back as the same values."""
    items = []
    for name, value in values.items():
        numbers = np.asarray(value, dtype=float)
        text = _vector_text([number_text(number) for number in numbers.ravel(order="F").tolist()], numbers.ndim)
        if numbers.ndim > 1:
            text = f"structure({text}, .Dim = c({', '.join(f'{size}L' for size in numbers.shape)}))"
        items.append(f"`{name}` <-\n{text}\n")
    return "".join(items) or "# No values.\n"  # An empty file would look like a failed export.


def _vector_text(numbers: list[str], rank: int) -> str:
    lines = ",\n".join(", ".join(numbers[i : i + 8]) for i in range(0, len(numbers), 8))
    return f"c({lines})" if rank else lines


def _winbugs_number(number: float) -> str:
    """OpenBUGS takes an exponent only as a capital E after a decimal point."""
    digits, _, exponent = number_text(number).partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}E{exponent}" if exponent else digits
