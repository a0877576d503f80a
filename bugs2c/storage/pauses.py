"""How often a run is saved."""

import time

PAUSE_FACTOR = 20  # times what the last checkpoint took


def next_due(began: float, least_seconds: float) -> float:
    """The time for the next checkpoint, just after one that began then."""
    now = time.perf_counter()
    return now + max(least_seconds, PAUSE_FACTOR * (now - began))
