"""Runs iobench with tests/fixtures/preload/faults.c, which describes the kinds of fault."""

import itertools
import tempfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from tests.support.program import Result, run


@dataclass(frozen=True)
class Event:
    kind: str  # as faults.c names it
    operation: str
    offset: int | None
    path: str


@dataclass(repr=False)
class Faulted(Result):
    nth: int
    events: list[Event]

    def __repr__(self) -> str:
        return f"exit {self.status} after call {self.nth}: {self.events[:9]}\n{self.stderr}"


def errors_of(result: Result) -> list[str]:
    """The lines that report a failure, as against notes and warnings."""
    lines = result.stderr.splitlines()
    return [line for line in lines if line.startswith("iobench: ") and ": warning: " not in line]


def parse_event(line: str) -> Event:
    kind, operation, offset, path = line.split(" ", 3)
    return Event(kind, operation, None if offset == "-1" else int(offset), path)


def run_with_fault(
    fault: str,
    under: object,
    *arguments: object,
    nth: int = 0,
    forever: bool = False,
    **options: Any,
) -> Faulted:
    """Like program.run(), with the fault on the files whose paths start with `under`."""
    with tempfile.NamedTemporaryFile("r") as log:
        env = {"FAULT": fault, "FAULT_NTH": str(nth), "FAULT_PATH": str(under)}
        env |= {"FAULT_LOG": log.name} | ({"FAULT_FOREVER": "1"} if forever else {})
        # No smartctl: it would inherit the fault, and json-c 0.16 crashes when malloc fails.
        env["PATH"] = "/usr/bin:/bin"
        result = run(*arguments, preload="faults", env=env, timeout=20, **options)
        events = [parse_event(line) for line in log.read().splitlines()]
    return Faulted(result.status, result.stdout, result.stderr, nth, events)


def fail_each(
    fault: str,
    under: object,
    *arguments: object,
    step: int = 1,
    untouched: Container[int] = (0,),
    **options: Any,
) -> Iterator[Faulted]:
    """Fails the first call, then the second, and so on, until a run exits as if `untouched`."""
    for nth in itertools.count(1, step):
        result = run_with_fault(fault, under, *arguments, nth=nth, status=None, **options)
        if not result.events:
            assert result.status in untouched and nth > 1, result
            return
        yield result
