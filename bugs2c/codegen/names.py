"""C identifiers for the user's names."""

import re

_TAKEN = """
    auto break case char const continue default do double else enum extern float for goto if inline int long
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile while asm
    typeof bool true false class new delete this template linux unix errno math_errhandling isnan isinf isfinite
    isnormal signbit fpclassify offsetof NAN INFINITY NULL HUGE MAXFLOAT exp expm1 log log1p pow sqrt fabs floor
    trunc sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh state rows row value data total weight lanes
    bind program
"""
_RESERVED_SHAPES = re.compile(
    r"(?i:b2c)|VAR_|COL_|system_|[A-Z0-9]+_[A-Z]|u?int\w*_t$|[0-9]"
)  # macros, and our own names


class Identifiers:
    """Hands out names that differ from one another and from anything that C or the runtime has taken."""

    def __init__(self) -> None:
        self._taken = set(_TAKEN.split())
        self._serials: dict[str, int] = {}

    def fresh(self, wish: str, prefix: str = "") -> str:
        stem = prefix + (re.sub(r"[^A-Za-z0-9]+", "_", wish).strip("_") or "it")
        if not prefix and _RESERVED_SHAPES.match(stem):
            stem = f"my_{stem}"
        name = stem
        while name in self._taken:
            self._serials[stem] = self._serials.get(stem, 1) + 1
            name = f"{stem}_{self._serials[stem]}"
        self._taken.add(name)
        return name
