"""The loads that a real PostgreSQL under pgbench and iobench both run, and what is compared."""

from dataclasses import dataclass, replace

from tests.peers.postgres_jobs import Job, vacuum
from tests.support.build import KB, MB
from tests.support.disk import ROTATING, Speed

SCALE = 3  # 46 MB with the index
POOL_THAT_FITS_MB = 128
FIFTH_MB = 9
VACUUMED_BYTES = 64 * MB
# The least that leaves a recycled segment ready at all times. A checkpoint begins every 16 MB.
BUSY_WAL_MB = 48


@dataclass(frozen=True)
class Case:
    transactions: int  # a multiple of the clients
    clients: int = 8
    transaction: str = "simple-update"
    pool_mb: int = POOL_THAT_FITS_MB
    max_wal_mb: int = 192  # no case writes enough for a checkpoint
    speed: Speed = Speed(flush_ms=4)
    cache: str = "cold"
    commit_delay_us: int = 0
    synchronous_commit: str = "on"
    bgwriter_pages: int = 100
    checkpoint_target: float = 0.9
    rate: int = 0
    wal_disk: bool = False
    vacuum_ring: str = ""  # "usual" or "other": a VACUUM of another table starts with the clients
    recover: bool = False
    changes: str = ""  # the case from which it differs in one thing

    def vacuum_job(self, version: int) -> Job | None:
        """Version 15 has no larger ring than the usual, and a smaller one only in a tiny pool."""
        other_bytes = 128 * KB if version == 15 else MB
        ring_bytes = {"": 0, "usual": 256 * KB, "other": other_bytes}[self.vacuum_ring]
        if not ring_bytes:
            return None
        return vacuum(version, VACUUMED_BYTES, self.pool_mb * MB, ring_bytes)

    def settings(self, version: int) -> dict[str, object]:
        """Those that the server and iobench take under the same names."""
        job = self.vacuum_job(version)
        return {
            "shared_buffers": f"{job.pool_bytes // MB if job else self.pool_mb}MB",
            "max_wal_size": f"{self.max_wal_mb}MB",
            "min_wal_size": f"{self.max_wal_mb}MB",
            "commit_delay": self.commit_delay_us,
            "synchronous_commit": self.synchronous_commit,
            "bgwriter_lru_maxpages": self.bgwriter_pages,
            "checkpoint_completion_target": self.checkpoint_target,
        }


@dataclass(frozen=True)
class Figures:
    """Counts are for the whole run, and include those of a VACUUM."""

    wal_bytes: float
    wal_images: float
    wal_syncs: float
    page_reads: float
    backend_writes: float
    bgwriter_writes: float
    checkpoint_writes: float
    per_s: float
    p99_ms: float
    cpu_us: float  # for each transaction
    driver_cpu_us: float  # pgbench's own
    other_s: float  # of the VACUUM or the recovery

    @property
    def writes_by_writer(self) -> tuple[float, float, float]:
        return self.backend_writes, self.bgwriter_writes, self.checkpoint_writes

    @property
    def page_writes(self) -> float:
        return sum(self.writes_by_writer)

    @property
    def shares_pct(self) -> list[float]:
        return [100 * writes / max(1, self.page_writes) for writes in self.writes_by_writer]


GOALS = {
    "wal_bytes": 0.05,
    "wal_images": 0.05,
    "wal_syncs": 0.05,
    "page_reads": 0.05,
    "page_writes": 0.10,
    "per_s": 0.15,
    "p99_ms": 0.30,
}
COUNTS = tuple(GOALS)[:5]
SHARE_GOAL_POINTS = 10
# Where next to nothing is counted, such as a stray write of a catalog page, a ratio says nothing.
FEW = {"wal_bytes": 3 * 8 * KB, "wal_images": 3, "wal_syncs": 3, "page_writes": 3}


def agrees(figure: str, real: Figures, ours: Figures) -> bool:
    expected, found = getattr(real, figure), getattr(ours, figure)
    return bool(abs(found - expected) <= max(GOALS[figure] * expected, FEW.get(figure, 0)))


def shares_agree(real: Figures, ours: Figures) -> bool:
    gaps = (abs(one - other) for one, other in zip(real.shares_pct, ours.shares_pct))
    return real.page_writes <= FEW["page_writes"] or max(gaps) <= SHARE_GOAL_POINTS


def all_cases() -> dict[str, Case]:
    cases = {"8-clients": Case(3200)}

    def add(name: str, changes: str, case: Case) -> None:
        cases[name] = replace(case, changes=changes)

    add("1-client", "8-clients", Case(800, clients=1))
    add("32-clients", "8-clients", Case(6400, clients=32))
    add("tpcb-like", "8-clients", Case(1200, transaction="tpcb-like"))
    add("commit-delay", "8-clients", Case(3200, commit_delay_us=2000))
    add("set-rate", "8-clients", Case(2000, rate=400))
    add("asynchronous", "set-rate", Case(2000, rate=400, synchronous_commit="off"))
    add("small-pool", "8-clients", Case(4000, pool_mb=FIFTH_MB))
    add("checkpoints", "8-clients", Case(6400, max_wal_mb=BUSY_WAL_MB))
    add("small-pool-checkpoints", "small-pool", replace(cases["checkpoints"], pool_mb=FIFTH_MB))
    # These transactions are over before the VACUUM is.
    add("vacuum", "8-clients", Case(1200, vacuum_ring="usual"))
    add("vacuum-other-ring", "vacuum", Case(480, vacuum_ring="other"))
    add("rotating", "8-clients", Case(480, speed=ROTATING))
    add("rotating-reads", "rotating", Case(480, speed=ROTATING, transaction="select-only"))
    cached = Case(3200, clients=32, speed=ROTATING, cache="warm")
    add("rotating-cached", "rotating", cached)
    busy = replace(cached, transactions=5600, max_wal_mb=BUSY_WAL_MB)
    add("rotating-checkpoints", "rotating-cached", busy)
    add("wal-disk", "rotating-checkpoints", replace(busy, wal_disk=True))
    add("recovery", "", replace(cached, transactions=640, recover=True))
    add("recovery-small-pool", "", replace(cases["recovery"], transactions=1920, pool_mb=FIFTH_MB))
    return cases


CASES = all_cases()
