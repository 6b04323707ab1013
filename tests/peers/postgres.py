"""Runs maintenance jobs and pgbench on a real PostgreSQL, and prints them beside iobench.

Both run on ext4 on the emulated test disk, so this needs root. The server gets a scratch cluster
and a Unix socket of its own. Differences outside the goals are marked with !: 5% (or 3 syncs) for
counts, and where PostgreSQL mostly waits for the disk, 15% for time (10% for the truncation).
The job pgbench prints Markdown, and names its own goals.
"""

import argparse
import os
import statistics
import sys
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

from tests.peers.pgbench_cases import CASES
from tests.peers.pgbench_tables import compare_with_pgbench
from tests.peers.postgres_jobs import (
    Bench,
    Job,
    Outcome,
    counts_agree,
    index_build,
    indexed_vacuum,
    load,
    open_bench,
    truncation,
    vacuum,
)
from tests.support.build import KB, MB
from tests.support.cluster import installed_bin_folder
from tests.support.disk import ROTATING, UNLIMITED, Speed

JOBS = ("vacuum", "truncation", "index", "load", "passes", "pgbench")
INDEX_ROWS_PER_MB = 14_000  # 900,000 rows beside the default table
PASSES_ROWS = 5_000_000
PASSES_WORK_MEM_KB = 3277
PASSES_WAL_MB = 480
CELL_WIDTH = 27
RING_COLUMNS = ("WAL syncs", "heap writes", "seconds")


def median(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(*(statistics.median_low(values) for values in zip(*map(astuple, outcomes))))


def cell(real: float, predicted: float, agrees: bool = True, decimals: int = 0) -> str:
    difference = f"{predicted / real - 1:+.1%}" if real else ""
    mark = " " if agrees else "!"
    return f"{real:8.{decimals}f} {predicted:8.{decimals}f} {difference:>7} {mark}"


def count_cells(real: Outcome, ours: Outcome) -> list[str]:
    syncs, writes = (real.wal_syncs, ours.wal_syncs), (real.heap_writes, ours.heap_writes)
    return [cell(*syncs, counts_agree(*syncs, slack=3)), cell(*writes, counts_agree(*writes))]


def wal_cell(real: Outcome, ours: Outcome) -> str:
    return cell(real.wal_bytes / MB, ours.wal_bytes / MB, decimals=1)


def ring_cells(real: Outcome, ours: Outcome, undelayed: Outcome) -> list[str]:
    mostly_waits = real.seconds > 2 * undelayed.seconds
    on_time = not mostly_waits or abs(ours.seconds / real.seconds - 1) <= 0.15
    seconds = cell(real.seconds, ours.seconds, on_time, decimals=2)
    return [*count_cells(real, ours), seconds + ("" if mostly_waits else " (CPU-bound)")]


def print_line(label: str, cells: Sequence[str]) -> None:
    print(f"  {label:<24}" + "".join(f"{one:>{CELL_WIDTH}}" for one in cells).rstrip(), flush=True)


def print_heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n{title}")
    print_line("", [f"{column:^{CELL_WIDTH}}" for column in columns])
    print_line("", [f"{'real':>8} {'iobench':>8} {'':9}"] * len(columns))


class Comparison:
    def __init__(self, bench: Bench, options: argparse.Namespace) -> None:
        self.bench = bench
        self.options = options
        self.table_bytes: int = options.table_mb * MB
        self.pool_bytes: int = options.pool_mb * MB

    def both(self, job: Job, speed: Speed, think_us: float = 0) -> tuple[Outcome, Outcome]:
        """The medians of interleaved runs: PostgreSQL's, and iobench's."""
        real, predicted = [], []
        for _ in range(self.options.repeat):
            real.append(self.bench.postgres(job, speed))
            predicted.append(self.bench.iobench(job, speed, real[-1].pages, think_us))
        return median(real), median(predicted)

    def calibrate(self, job: Job) -> tuple[Outcome, float]:
        """PostgreSQL's run on a disk without delays, and its time a page beyond iobench's there."""
        real, bare = self.both(job, UNLIMITED)
        return real, max(0, real.seconds - bare.seconds) / bare.pages * 1e6

    def print_command(self, job: Job, pages: int, think_us: float = 0) -> None:
        print(f"  last line: iobench {self.bench.iobench_options(job, pages, think_us)} FOLDER")

    def vacuum(self) -> None:
        version = self.bench.version
        rings_kb = self.options.ring_kb or [128, 256] + [512, 2048, 16384] * (version > 15)
        fewest_stalls = 256 * KB if version == 15 else 0
        job = vacuum(version, self.table_bytes, self.pool_bytes, fewest_stalls)
        undelayed, think_us = self.calibrate(job)
        print_heading(f"VACUUM of {undelayed.pages} pages", RING_COLUMNS)
        for flush_ms in self.options.flush_ms:
            for ring_kb in rings_kb:
                job = vacuum(version, self.table_bytes, self.pool_bytes, ring_kb * KB)
                outcomes = self.both(job, Speed(flush_ms=flush_ms), think_us)
                print_line(f"{flush_ms:g} ms, ring {ring_kb} kB", ring_cells(*outcomes, undelayed))
        self.print_command(job, undelayed.pages, think_us)

    def truncation(self) -> None:
        job = truncation(self.table_bytes, self.pool_bytes)
        real, ours = self.both(job, ROTATING)
        on_time = abs(ours.seconds / real.seconds - 1) <= 0.10
        print_heading(f"Truncation scan of {real.pages} pages", ["seconds"])
        print_line("rotating disk", [cell(real.seconds, ours.seconds, on_time, decimals=2)])
        self.print_command(job, real.pages)

    def index(self) -> None:
        job = index_build(self.options.table_mb * INDEX_ROWS_PER_MB, self.pool_bytes)
        undelayed, think_us = self.calibrate(job)
        print_heading(f"Index build of {undelayed.pages} pages", ["WAL syncs", "WAL MB", "seconds"])
        for flush_ms in self.options.flush_ms:
            real, ours = self.both(job, Speed(flush_ms=flush_ms), think_us)
            syncs, _ = count_cells(real, ours)
            seconds = cell(real.seconds, ours.seconds, decimals=2)
            print_line(f"{flush_ms:g} ms", [syncs, wal_cell(real, ours), seconds])
        self.print_command(job, undelayed.pages, think_us)

    def load(self) -> None:
        job = load(self.table_bytes, self.pool_bytes)
        undelayed, think_us = self.calibrate(job)
        print_heading(f"COPY, VACUUM and freeze of {undelayed.pages} pages", RING_COLUMNS)
        for flush_ms in self.options.flush_ms:
            outcomes = self.both(job, Speed(flush_ms=flush_ms), think_us)
            print_line(f"{flush_ms:g} ms", ring_cells(*outcomes, undelayed))
        self.print_command(job, undelayed.pages, think_us)

    def passes(self) -> None:
        title = f"VACUUM of {PASSES_ROWS} rows and their index in {PASSES_WORK_MEM_KB} kB"
        print_heading(title, ["index passes", "WAL syncs", "heap and index writes", "WAL MB"])
        for dead_pct in (50, 100):
            job = indexed_vacuum(PASSES_ROWS, dead_pct, PASSES_WORK_MEM_KB, self.pool_bytes)
            real, ours = self.both(job, UNLIMITED)
            passes = (real.index_passes, ours.index_passes)
            cells = [cell(*passes, counts_agree(*passes)), *count_cells(real, ours)]
            print_line(f"{dead_pct}% dead", [*cells, wal_cell(real, ours)])
        self.print_command(job, real.pages)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench postgres", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=installed_bin_folder(), help="the server's bin folder")
    add("--jobs", nargs="+", choices=JOBS, default=JOBS)
    add("--flush-ms", nargs="+", type=float, default=[2, 8], help="default: 2 8")
    add("--ring-kb", nargs="+", type=int, help="default: 128 256, and from 16 on 512 2048 16384")
    add("--table-mb", type=int, default=64, help="default: 64")
    add("--pool-mb", type=int, default=512, help="shared_buffers; default: 512")
    add("--repeat", type=int, default=1, help="print the medians of this many runs")
    add = parser.add_argument_group("the job pgbench").add_argument
    add("--cases", nargs="+", choices=CASES, default=CASES, metavar="CASE", help=", ".join(CASES))
    add("--saved", type=Path, help="keep the server's figures in this file, and reuse those in it")
    options = parser.parse_args()
    if options.bin is None or not (options.bin / "postgres").exists():
        parser.error("found no PostgreSQL server: give --bin, the folder that holds `postgres`")
    if min(options.table_mb, options.pool_mb, options.repeat) < 1:
        parser.error("--table-mb, --pool-mb and --repeat must be at least 1")
    if os.geteuid() != 0:
        parser.error("the test disk needs root")
    return options


def main() -> None:
    options = parse_arguments()
    wal_mb = max(options.table_mb * 5 // 4, PASSES_WAL_MB * ("passes" in options.jobs))
    maintenance = [name for name in options.jobs if name != "pgbench"]
    try:
        if maintenance:
            with open_bench(options.bin, wal_mb * MB) as bench:
                print(f"PostgreSQL {bench.cluster.release} and iobench on an emulated disk")
                comparison = Comparison(bench, options)
                for name in maintenance:
                    getattr(comparison, name)()
            print()
        if "pgbench" in options.jobs:
            compare_with_pgbench(options.bin, options.cases, options.repeat, options.saved)
    except (RuntimeError, ValueError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
