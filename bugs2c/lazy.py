"""A value that is made on first use, because it is slow to make or cannot be pickled."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Call it for the value. It pickles as `make` alone, so another process makes its own, and only if it needs it."""

    def __init__(self, make: Callable[[], T], value: T | None = None) -> None:
        self.make = make
        self._value = value

    def __call__(self) -> T:
        if self._value is None:
            self._value = self.make()
        return self._value

    def __reduce__(self) -> tuple[object, ...]:
        return Lazy, (self.make,)
