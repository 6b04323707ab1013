"""Measures iobench beside fio, pg_test_fsync, a bare pread loop and itself, and prints ratios.

The sides of each comparison take turns, and the order alternates. Each line is the median of the
rounds' ratios, with their lowest and highest. Run nothing else meanwhile. The comparisons on the
emulated test disk need root.
"""

import argparse
import os
import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tests.peers.speed_pairs import EMULATED, GROUPS, Comparison, Figures, Setup
from tests.support.program import scratch_folder


def take_turns(comparison: Comparison, rounds: int) -> Iterator[dict[str, Figures]]:
    sides = list(comparison.sides.items())
    for _ in range(rounds):
        yield {name: measure() for name, measure in sides}
        sides.reverse()


def report(comparison: Comparison, rounds: list[dict[str, Figures]]) -> None:
    ours = next(iter(comparison.sides))
    for goal in comparison.goals:
        own = [figures[ours][goal.figure] for figures in rounds]
        peer = [figures[goal.peer][goal.figure] for figures in rounds]
        ratios = [one / other for one, other in zip(own, peer, strict=True)]
        median = statistics.median(ratios)
        verdict = "met" if goal.lowest <= median <= goal.highest else "MISSED"
        print(
            f"{comparison.title:<40} {goal.figure:<9} {ours:>9} {statistics.median(own):>9.6g}"
            f" {goal.peer:>13} {statistics.median(peer):>9.6g}"
            f"  {median:5.2f} ({min(ratios):.2f}-{max(ratios):.2f})  {goal} {verdict}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench speed", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1, help="of each timed run")
    parser.add_argument("--folder", type=Path, help="on the disk to use (default: $TMPDIR)")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"no group is called {', '.join(unknown)}")

    with scratch_folder(arguments.folder) as folder:
        for group in arguments.groups or GROUPS:
            if group in EMULATED and os.geteuid() != 0:
                print(f"{group}: left out, as the test disk needs root")
                continue
            with ExitStack() as cleanup:
                for comparison in GROUPS[group](Setup(folder, arguments.seconds, cleanup)):
                    report(comparison, list(take_turns(comparison, arguments.rounds)))


if __name__ == "__main__":
    main()
