"""Runs the pgbench cases on both sides, and prints the comparison as Markdown."""

import functools
import json
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, replace
from pathlib import Path

from tests.peers.pgbench_cases import (
    CASES,
    COUNTS,
    FEW,
    VACUUMED_BYTES,
    Case,
    Figures,
    agrees,
    shares_agree,
)
from tests.peers.pgbench_server import run_server, settled_cluster
from tests.peers.pgbench_site import Site, Think, in_memory, on_test_disks, run_iobench
from tests.peers.steal import undisturbed
from tests.support.build import PAGE
from tests.support.cluster import Cluster, release_of

CALIBRATION = Case(8000, clients=1, cache="warm")
LONE_VACUUM = Case(4, clients=1, cache="warm", vacuum_ring="usual")
MOST_CPU_SHARE = 1 / 3
RECOVERY_GOAL = 0.25
NOTABLE_CHANGE = 0.15
LEGEND = """Cells are PostgreSQL / iobench. A ! marks a miss: by more than 5% for a count, 10% for \
page writes, 10 points for a writer's share, and, where the server mostly waits for the disk, 15% \
for the rate, 30% for p99 and 25% for recovery; a change of 15% in the server's rate that iobench \
does not follow; or more than a third of the server's CPU time."""

Pair = tuple[Figures, Figures]


def median(runs: Sequence[Figures]) -> Figures:
    return Figures(*(statistics.median(values) for values in zip(*map(astuple, runs))))


class Sides:
    """Runs a case on the server, unless its figures are saved, and then on iobench."""

    def __init__(self, bin_folder: Path, memory: Site, repeat: int, saved: Path | None) -> None:
        self.release, self.version = release_of(bin_folder)
        self.repeat = repeat
        self.saved = saved
        self.known = json.loads(saved.read_text()) if saved and saved.exists() else {}
        self.settled: Callable[[], Cluster] = functools.cache(
            lambda: settled_cluster(bin_folder, memory.folder)
        )

    def server(self, site: Site, case: Case, round_number: int) -> Figures:
        where = "disk" if site.disks else "memory"
        key = f"{self.release} {where} {round_number} {replace(case, changes='')}"
        if key not in self.known:
            self.known[key] = asdict(undisturbed(lambda: run_server(self.settled(), site, case)))
            if self.saved:
                self.saved.write_text(json.dumps(self.known, indent=1))
        return Figures(**self.known[key])

    def both(self, site: Site, case: Case, think: Think = Think()) -> Pair:
        real, ours = [], []
        for round_number in range(self.repeat):
            real.append(self.server(site, case, round_number))
            ours.append(undisturbed(lambda: run_iobench(self.version, site, case, think)))
        return median(real), median(ours)


def think_us_of(real: Figures, ours: Figures) -> float:
    """What a transaction costs the processors beyond iobench's. pgbench shares them too."""
    return max(0, real.cpu_us + real.driver_cpu_us - ours.cpu_us)


def number(value: float) -> str:
    """With three digits, or all of those before the point."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{min(decimals, 3)}f}"


def mark(is_met: bool) -> str:
    return "" if is_met else " !"


def pair_cell(real: float, ours: float, is_met: bool = True) -> str:
    return f"{number(real)} / {number(ours)}{mark(is_met)}"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def count_cells(case: Case, real: Figures, ours: Figures) -> list[str]:
    cells = []
    for name in COUNTS:
        each = (getattr(side, name) / case.transactions for side in (real, ours))
        cells.append(pair_cell(next(each), next(each), agrees(name, real, ours)))
    shares = (":".join(f"{share:.0f}" for share in side.shares_pct) for side in (real, ours))
    has_writes = max(real.page_writes, ours.page_writes) > FEW["page_writes"]
    return [*cells, " / ".join(shares) + mark(shares_agree(real, ours)) if has_writes else ""]


def change_cell(name: str, results: dict[str, Pair]) -> str:
    base = CASES[name].changes
    if base not in results:
        return ""
    real, ours = (new.per_s / old.per_s - 1 for new, old in zip(results[name], results[base]))
    follows = abs(real) < NOTABLE_CHANGE or real * ours > 0
    return f"{real:+.0%} / {ours:+.0%} on {base}{mark(follows)}"


def time_cells(name: str, results: dict[str, Pair]) -> list[str]:
    case, (real, ours) = CASES[name], results[name]
    busy_processors = real.per_s * (real.cpu_us + real.driver_cpu_us) / 1e6
    waits = busy_processors < 0.5 and case.synchronous_commit == "on"
    recovers_on_time = not case.recover or abs(ours.other_s / real.other_s - 1) <= RECOVERY_GOAL
    return [
        pair_cell(real.per_s, ours.per_s, not waits or agrees("per_s", real, ours))
        + ("" if waits else " (not disk-bound)"),
        pair_cell(real.p99_ms, ours.p99_ms, not waits or agrees("p99_ms", real, ours)),
        change_cell(name, results),
        pair_cell(real.other_s, ours.other_s, recovers_on_time) if real.other_s else "",
    ]


def calibrate(sides: Sides, memory: Site, names: Sequence[str]) -> dict[str, Pair]:
    title = "One client on a memory filesystem, without `--think`:"
    print_head(title, "transaction", "CPU us", "share", "pgbench's CPU us", "`--think` us")
    results = {}
    for transaction in dict.fromkeys(CASES[name].transaction for name in names):
        case = replace(CALIBRATION, transaction=transaction)
        real, ours = results[transaction] = sides.both(memory, case)
        share = ours.cpu_us / real.cpu_us
        cells = [pair_cell(real.cpu_us, ours.cpu_us), f"{share:.0%}{mark(share <= MOST_CPU_SHARE)}"]
        print_row(transaction, *cells, number(real.driver_cpu_us), number(think_us_of(real, ours)))
    return results


def calibrate_vacuum(sides: Sides, memory: Site) -> float:
    real, ours = sides.both(memory, LONE_VACUUM)
    beyond_us = (real.cpu_us - ours.cpu_us) * LONE_VACUUM.transactions
    page_us = max(0, beyond_us / (VACUUMED_BYTES // PAGE))
    print(f"\nVACUUM takes {number(page_us)} us of CPU time a page beyond iobench's.")
    return page_us


def compare_with_pgbench(
    bin_folder: Path, names: Sequence[str], repeat: int, saved: Path | None
) -> None:
    with in_memory() as memory, on_test_disks() as site:
        sides = Sides(bin_folder, memory, repeat, saved)
        print(f"PostgreSQL {sides.release} under pgbench, and iobench, on an emulated disk.")
        print(LEGEND)
        undelayed = calibrate(sides, memory, names)
        has_vacuum = any(CASES[name].vacuum_ring for name in names)
        page_us = calibrate_vacuum(sides, memory) if has_vacuum else 0
        columns = ("WAL bytes", "images", "WAL syncs", "page reads", "page writes")
        print_head("For each transaction:", "case", *columns, "% by backends:bgwriter:checkpointer")
        results = {}
        for name in names:
            case = CASES[name]
            think = Think(think_us_of(*undelayed[case.transaction]), page_us)
            results[name] = sides.both(site, case, think)
            print_row(name, *count_cells(case, *results[name]))
    columns = ("case", "transactions a second", "p99 ms", "change of rate", "VACUUM or recovery s")
    print_head("Times:", *columns)
    for name in names:
        print_row(name, *time_cells(name, results))
