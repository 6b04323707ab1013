"""A virtual machine's host can take its processors away, which ruins a timed run."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

MOST_STOLEN_SHARE = 0.02
MOST_TRIES = 3

Outcome = TypeVar("Outcome")


def stolen_s() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def undisturbed(measure: Callable[[], Outcome]) -> Outcome:
    """Tries again if the host took too much. The choice never looks at the outcome."""
    tries: list[tuple[float, Outcome]] = []
    while len(tries) < MOST_TRIES and (not tries or tries[-1][0] > MOST_STOLEN_SHARE):
        started, stolen_before = time.monotonic(), stolen_s()
        outcome = measure()
        tries.append(((stolen_s() - stolen_before) / (time.monotonic() - started), outcome))
    share, outcome = min(tries, key=lambda one: one[0])
    if share > MOST_STOLEN_SHARE:
        print(f"(the host took {share:.0%} of a processor from the next figure)", flush=True)
    return outcome
