"""Holds `iobench predict` against a real server, for three tables on two emulated disks.

predict gets the server's snapshot, the table's name and a sample of a tenth, and nothing else.
Then the server runs each job itself, restarted and with the table out of the cache. A prediction
more than 20% off is marked with !, and a real time outside its range with *. The goals are no !,
and * in at most one case of five. It needs root and an idle machine.
--quick takes one disk and a smaller table.
"""

import argparse
import os
import statistics
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.peers.steal import undisturbed
from tests.support.build import GB, MB, PAGE
from tests.support.cluster import Cluster, installed_bin_folder
from tests.support.disk import ROTATING, UNLIMITED, Speed, TestDisk
from tests.support.mounts import new_filesystem, system
from tests.support.program import Row, run, scratch_folder

DISKS = {"flush-only": Speed(flush_ms=8), "rotating": ROTATING}
TOLERANCE = 0.2
IN_RANGE_SHARE = 0.8

# Parallel workers are not modelled: they only widen the range.
SETTINGS = {
    "autovacuum": "off",
    "enable_bitmapscan": "off",  # the scan is to be a sequential one
    "enable_indexonlyscan": "off",
    "max_parallel_maintenance_workers": 0,
    "max_parallel_workers_per_gather": 0,
    "min_wal_size": "1GB",
}
CREATE = "CREATE TABLE {} (id int, shuffled int, other int, filler text)"


@dataclass(frozen=True)
class Table:
    rows_per_page: int
    filler_bytes: int
    after_load: tuple[str, ...] = ()


TABLES = {
    "fresh": Table(61, 88),
    "vacuumed": Table(
        61,
        88,
        (
            *(f"CREATE INDEX ON job ({key})" for key in ("id", "shuffled", "other")),
            "CHECKPOINT",
            "VACUUM ANALYZE job",
            "DELETE FROM job WHERE id % 400 = 0",
        ),
    ),
    "wide": Table(7, 1000, ("ANALYZE job", "DELETE FROM job WHERE id % 10 = 0")),
}
OPERATIONS = {
    "scan": "SELECT count(*) FROM job",
    "copy": "COPY empty FROM '{rows}'",
    "vacuum": "VACUUM job",
    "freeze": "VACUUM FREEZE job",
    "create-index": "CREATE INDEX ON job (id)",
}


def evict(folder: Path) -> None:
    """The catalogue stays cached, as on any running server."""
    for path in folder.iterdir():
        if path.stat().st_size > MB:
            with open(path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def queued_s(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9


class Trial:
    def __init__(self, disk: TestDisk, folder: Path, memory: Path, bin_folder: Path) -> None:
        self.disk, self.folder = disk, folder
        self.rows, self.snapshot = memory / "rows", memory / "snapshot.conf"
        self.cluster = Cluster(bin_folder, folder)
        with self.cluster.running(SETTINGS) as session:
            for _ in range(40):  # a server that has run for a while reuses its WAL segments
                session.execute("SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal()")

    def make_table(self, table: Table, table_bytes: int) -> None:
        filler = "x" * table.filler_bytes
        with open(self.rows, "w") as file:
            for n in range(table_bytes // PAGE * table.rows_per_page):
                file.write(f"{n}\t{n * n * 2654435761 % 2147483647}\t{n}\t{filler}\n")
        with self.cluster.running(SETTINGS) as session:
            session.execute("DROP DATABASE IF EXISTS model", "CREATE DATABASE model")
            session.execute("\\connect model", CREATE.format("job"), CREATE.format("empty"))
            for statement in (f"COPY job FROM '{self.rows}'", *table.after_load):
                session.execute(statement, "SELECT pg_stat_force_next_flush()")
            self.snapshot.write_text(session.execute(run("snapshot").stdout) + "\n")

    def predicted(self, operations: list[str], speed: Speed) -> list[Row]:
        self.disk.set_speed(speed)
        options = f"predict --table job --size 10% --only {','.join(operations)}"
        result = run(options, "--conf", self.snapshot, self.folder, timeout=3600)
        self.disk.set_speed(UNLIMITED)
        return result.totals

    def real(self, operation: str, speed: Speed) -> tuple[float, int, float]:
        """Its seconds, its bytes of WAL, and the seconds that it waited for a processor."""
        position = "SELECT pg_current_wal_insert_lsn() - '0/0'"
        with self.cluster.running(SETTINGS) as session:
            session.execute("DROP DATABASE IF EXISTS work")
            session.execute("CREATE DATABASE work TEMPLATE model STRATEGY file_copy")
            oid = session.number("SELECT oid FROM pg_database WHERE datname = 'work'")
            session.execute("\\connect work", "SELECT FROM job WHERE false")
            evict(self.cluster.data / f"base/{oid}")
            system("sync", "--file-system", self.folder)
            before = session.number(position)
            backend = session.number("SELECT pg_backend_pid()")
            self.disk.set_speed(speed)
            started, queued_before = time.monotonic(), queued_s(backend)
            session.execute(OPERATIONS[operation].format(rows=self.rows))
            seconds, queued = time.monotonic() - started, queued_s(backend) - queued_before
            self.disk.set_speed(UNLIMITED)
            return seconds, session.number(position) - before, queued


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench predict", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, default=installed_bin_folder(), help="the server's bin folder")
    add("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    add("--disks", nargs="+", choices=DISKS, default=list(DISKS))
    add("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    add("--table-mb", type=int, default=320, help="default: 320")
    add("--repeat", type=int, default=3, help="runs of the server; default: 3")
    add("--quick", action="store_true", help="--disks flush-only --table-mb 160 --repeat 1")
    options = parser.parse_args()
    if options.quick:
        options.disks, options.table_mb, options.repeat = ["flush-only"], 160, 1
    if options.bin is None or os.geteuid() != 0:
        parser.error("it needs root, and a PostgreSQL server: give --bin")
    return options


def compare(trial: Trial, label: str, speed: Speed, options: argparse.Namespace) -> list[str]:
    """Prints a line for each operation, and returns their marks."""
    marks = []
    for row in trial.predicted(options.operations, speed):
        measure = partial(trial.real, row.operation, speed)
        runs = [undisturbed(measure) for _ in range(options.repeat)]
        seconds, wal_bytes, queued = (statistics.median(figures) for figures in zip(*runs))
        miss = row.predicted_s / seconds - 1
        is_inside = row.predicted_low_s <= seconds <= row.predicted_high_s
        marks.append("!" * (abs(miss) > TOLERANCE) + "*" * (not is_inside))
        print(
            f"{label:<21}{row.operation:<13}{seconds:7.2f}{row.predicted_s:10.2f}{miss:+6.0%}"
            f" {marks[-1]:<2}{row.predicted_low_s:7.2f} to {row.predicted_high_s:<6.2f}"
            f"{wal_bytes / MB:7.0f}{row.predicted_wal_bytes / MB:10.0f}  {row.bound_by}"
            + (f"; the server waited {queued:.1f} s for a CPU" if queued > seconds / 10 else ""),
            flush=True,
        )
    return marks


def main() -> int:
    options = parse_arguments()
    marks = []
    with (
        TestDisk(2 * GB + 6 * options.table_mb * MB, head_bytes=0) as disk,
        new_filesystem(disk) as folder,
        scratch_folder(Path("/dev/shm")) as memory,
    ):
        trial = Trial(disk, folder, memory, options.bin)
        print(f"PostgreSQL {trial.cluster.release}, {options.table_mb} MB tables, emulated disks")
        print(f"{'':34} real s predicted{'range':>22}     WAL MB predicted  bound by")
        for name in options.tables:
            trial.make_table(TABLES[name], options.table_mb * MB)
            for kind in options.disks:
                marks += compare(trial, f"{name}, {kind}", DISKS[kind], options)
    missed, outside = (sum(sign in mark for mark in marks) for sign in "!*")
    print(f"{len(marks) - missed} of {len(marks)} within 20%, {len(marks) - outside} in range")
    return int(missed > 0 or len(marks) - outside < IN_RANGE_SHARE * len(marks))


if __name__ == "__main__":
    sys.exit(main())
