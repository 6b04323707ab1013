"""Targets to aim iobench at, and ways to see what it did to them."""

import hashlib
import os
import shlex
import time
from collections.abc import Callable
from pathlib import Path

from tests.support.build import MB
from tests.support.program import run

READING_PATTERNS = ["forward", "backward", "random"]
WRITING_PATTERNS = ["ring", "wal", "commit", "load", "vacuum"]

# Keeps a run of any pattern short.
SMALL = "--size 1MB --time 200ms"

# Keeps a run going until it is stopped, at almost no cost.
ENDLESS = "--size 1MB --think 5ms --min-time 60s --time 0"


def foreign_file(path: Path, size: int = 2 * MB) -> Path:
    """Random bytes, on the disk and not in the cache."""
    with open(path, "wb") as file:
        file.write(os.urandom(size))
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return path


def heap_file(path: Path, options: str = "--size 2MB") -> Path:
    run(f"prepare {options}", path)
    return path


def fingerprint(path: Path) -> tuple[str, int]:
    """Equal only if a file was not written to, even with the same bytes."""
    return hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_mtime_ns


def names_in(folder: Path) -> list[str]:
    return sorted(set(os.listdir(folder)) - {"lost+found"})


def with_mount(*arguments: object) -> list[str]:
    """A wrapper under which iobench, and nothing else, sees one more mount. Needs root."""
    mount = shlex.join(["mount", *map(str, arguments)])
    return ["unshare", "--mount", "--propagation=private", "sh", "-c", f'{mount} && exec "$@"', "-"]


def wait_until(condition: Callable[[], object], timeout: float = 20) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("what the test waited for never happened")
        time.sleep(0.005)
