"""Dates written as text, counted in days as R counts them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bugs2c.errors import mistake

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FORMATS = ("%d.%m.%Y", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y", "%d%b%Y")


def days(dates: Sequence[str], owner: str = "") -> list[float] | None:
    """Days since 1970, or None unless one format fits all. If two disagree, that is an error of the owner's."""
    readings: list[list[float]] = []
    for parse in (_iso, *map(_parser, _FORMATS)):
        with suppress(ValueError):
            times = map(parse, dates)
            readings.append([(time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) / timedelta(days=1) for time in times])
    unclear = next((date for date, *counts in zip(dates, *readings, strict=True) if len(set(counts)) > 1), None)
    if unclear and owner:
        cause = f"cannot tell whether {unclear} in {owner} has the day or the month first"
        raise mistake(cause, help="write dates as 2024-01-31")
    return readings[0] if readings and not unclear else None


def _iso(text: str) -> datetime:
    if not re.match(r"\d{4}-\d\d-\d\d", text):  # Python would take a code such as 2024W01 too.
        raise ValueError(text)
    return datetime.fromisoformat(text)


def _parser(form: str) -> Callable[[str], datetime]:
    return lambda text: datetime.strptime(text, form)
