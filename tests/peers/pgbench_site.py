"""Where a pgbench case runs, and iobench's run of it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.peers.pgbench_cases import SCALE, VACUUMED_BYTES, Case, Figures
from tests.support.build import GB, MB
from tests.support.disk import UNLIMITED, Speed, TestDisk
from tests.support.mounts import mounted, new_filesystem
from tests.support.program import run


@dataclass(frozen=True)
class Think:
    """The server's CPU time beyond iobench's."""

    transaction_us: float = 0
    page_us: float = 0  # of a VACUUM


@dataclass(frozen=True)
class Site:
    folder: Path
    second_folder: Path
    disks: tuple[TestDisk, ...] = ()

    def wal_folder(self, case: Case) -> Path:
        return self.second_folder if case.wal_disk else self.folder

    @contextmanager
    def at_speed(self, speed: Speed) -> Iterator[None]:
        for disk in self.disks:
            disk.set_speed(speed)
        try:
            yield
        finally:
            for disk in self.disks:
                disk.set_speed(UNLIMITED)


@contextmanager
def on_test_disks() -> Iterator[Site]:
    with ExitStack() as stack:
        disks = tuple(stack.enter_context(TestDisk(size, head_bytes=0)) for size in (2 * GB, GB))
        first, second = (stack.enter_context(new_filesystem(disk)) for disk in disks)
        yield Site(first, second, disks)


@contextmanager
def in_memory() -> Iterator[Site]:
    with mounted("memory", "tmpfs") as folder:
        yield Site(folder, folder)


def iobench_options(version: int, case: Case, think: Think) -> list[str]:
    job = case.vacuum_job(version)
    settings = case.settings(version)
    words = ["--pattern=oltp", f"--think={think.transaction_us:.0f}us"]
    if job:
        words = [*job.options.split(), f"--size={VACUUMED_BYTES // MB}MB"]
        words += [f"--think={think.page_us:.1f}us", f"--client-think={think.transaction_us:.0f}us"]
        del settings["shared_buffers"]  # the job's options have it
    words += [f"--postgres={version}", f"--scale={SCALE}", f"--transaction={case.transaction}"]
    words += [f"--clients={case.clients}", f"--transactions={case.transactions}", "--time=0"]
    words += [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    words += [f"--cache={case.cache}", f"--commit-rate={case.rate}"]
    return words + ["--recover"] * case.recover


def run_iobench(version: int, site: Site, case: Case, think: Think = Think()) -> Figures:
    words = iobench_options(version, case, think)
    words += [f"--wal-dir={site.second_folder}"] * case.wal_disk
    with site.at_speed(case.speed):
        row = run("--format=csv", *words, site.folder, timeout=600).row
    if row.commits != case.transactions and site.disks:
        raise RuntimeError(f"iobench's VACUUM ended after only {row.commits} transactions")
    counts = ("wal_bytes", "wal_images", "wal_syncs", "page_reads")
    writes = ("backend_writes", "bgwriter_writes", "checkpoint_writes")
    return Figures(
        **{column: getattr(row, column) or 0 for column in counts + writes},
        per_s=row.commits_per_s,
        p99_ms=row.commit_p99_us / 1e3,
        cpu_us=(row.cpu_user_s + row.cpu_sys_s) / case.transactions * 1e6,
        driver_cpu_us=0,
        other_s=row.seconds if case.vacuum_ring else row.recovery_seconds or 0,
    )
