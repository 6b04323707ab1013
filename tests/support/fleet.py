"""Generated rows of many drives, for the tests and the benchmark of `report` and `compare`."""

import random
from collections.abc import Callable

from tests.support.results import Cells, row


def fleet(
    seed: int,
    factor: Callable[[int], float] = lambda drive: 1,
    drives: int = 200,
    repeats: int = 3,
    cells: Callable[[int], dict[str, str]] = lambda drive: {},
) -> list[Cells]:
    """Ten drives to a host, at 500 MiB/s times `factor`, with 3% noise on each repeat."""
    generator = random.Random(seed)
    return [
        row(
            run_id=f"{seed}-{drive // 10}",
            host=f"db{drive // 10}",
            target=f"/mnt/{drive % 10}",
            serial=f"S{seed}-{drive}",
            repeat=repeat,
            mib_per_s=round(500 * factor(drive) * generator.gauss(1, 0.03), 2),
            **cells(drive),
        )
        for drive in range(drives)
        for repeat in range(1, repeats + 1)
    ]


def conclusion(check: str, **cells: object) -> Cells:
    """A row of `qualify`'s that holds no measurement."""
    blank: dict[str, object] = dict.fromkeys(["pattern", "repeat", "seconds", "mib_per_s"], "")
    return row(phase="verdict", profile="nvme", check=check, **{**blank, **cells})
