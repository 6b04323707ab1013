"""Runs a case on a real PostgreSQL, under pgbench."""

import os
import re
import resource
import shutil
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.peers.pgbench_cases import SCALE, Case, Figures
from tests.peers.pgbench_site import Site
from tests.peers.postgres_jobs import SEGMENT, evict
from tests.support.build import MB, PAGE
from tests.support.cluster import Cluster, Session, without_callers_settings
from tests.support.mounts import system
from tests.support.program import give_to_ordinary_user, scratch_folder

QUIET: dict[str, object] = {
    "autovacuum": "off",
    "log_line_prefix": "%n ",
    # The default is an fsync of each of the cluster's thousand files, which iobench does not have.
    "recovery_init_sync_method": "syncfs",
}
UPDATE_EVERY_PAGE = """UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE ctid = ANY (ARRAY(
    SELECT min(ctid) FROM pgbench_accounts GROUP BY (ctid::text::point)[0]))"""
TABLE_FILES = """SELECT pg_relation_filepath(oid) FROM pg_class
    WHERE relname LIKE 'pgbench%' OR relname = 'job'"""


def pgbench(cluster: Cluster, session: Session, *options: object) -> None:
    command = [cluster.bin_folder / "pgbench", *session.address, *options, "postgres"]
    system(*without_callers_settings(*command))


def settled_cluster(bin_folder: Path, parent: Path) -> Cluster:
    """As after a long run: each page has made room for HOT updates, and holds one dead version."""
    cluster = Cluster(bin_folder, parent)
    with cluster.running(QUIET) as session:
        pgbench(cluster, session, "--initialize", f"--scale={SCALE}")
        # The rows that move fill new pages, which must make room in their turn.
        session.execute(*[UPDATE_EVERY_PAGE] * 3, "ANALYZE", "VACUUM FREEZE", UPDATE_EVERY_PAGE)
        accounts = session.execute("SELECT pg_relation_filepath('pgbench_accounts')")
        session.execute("SELECT pg_switch_wal()")
    # The map promises the room that the last update took. The first row to move would read the
    # whole table in search of it, which on a running server happens once after each VACUUM.
    (cluster.data / f"{accounts}_fsm").unlink()
    keep_wal_segments(cluster, 1)
    return cluster


def keep_wal_segments(cluster: Cluster, count: int) -> None:
    """Leaves the segment in use, and after it as many as a busy server would have recycled."""
    control = system(*without_callers_settings(cluster.bin_folder / "pg_controldata", cluster.data))
    (current,) = re.findall(r"REDO WAL file: +(\w+)", control)
    folder = cluster.data / "pg_wal"
    for path in folder.glob("0*"):
        if path.name != current:
            path.unlink()
    for step in range(1, count):
        path = folder / f"{int(current, 16) + step:024X}"  # the cluster never reaches 4 GB of WAL
        path.write_bytes(bytes(SEGMENT))
        give_to_ordinary_user(path)


def checkpointer_writes(session: Session) -> int:
    """By the kernel's count: a checkpointer that is behind its schedule publishes nothing.

    Each checkpoint adds a handful of writes that are not of pages.
    """
    pid = session.number("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    return int(re.findall(r"syscw: (\d+)", Path(f"/proc/{pid}/io").read_text())[0])


def counters(session: Session, version: int) -> dict[str, int]:
    """All but the backends' writes."""
    reads = "heap_blks_read + coalesce(idx_blks_read, 0)"
    if version == 15:
        reads += f" - pg_relation_size(relid) / {PAGE}"  # it counts a new page as a read
    queries = {
        "bgwriter_writes": "buffers_clean FROM pg_stat_bgwriter",
        "wal_bytes": "pg_current_wal_insert_lsn() - '0/0'",
        "wal_images": "wal_fpi FROM pg_stat_wal",
        "wal_syncs": "wal_sync FROM pg_stat_wal",
        "page_reads": f"sum({reads}) FROM pg_statio_user_tables",
    }
    if version >= 18:
        queries["wal_syncs"] = "sum(fsyncs) FROM pg_stat_io WHERE object = 'wal'"
    session.execute("SELECT pg_stat_force_next_flush()")
    found = {"checkpoint_writes": checkpointer_writes(session)}
    return found | {name: session.number(f"SELECT {query}") for name, query in queries.items()}


def backend_writes(session: Session, version: int) -> int:
    if version >= 16:
        rows = "object = 'relation' AND backend_type = 'client backend'"
        return session.number(f"SELECT sum(writes) FROM pg_stat_io WHERE {rows}")
    # Version 15 counts a new page as a write.
    pages = f"SELECT sum(pg_total_relation_size(relid) / {PAGE}) FROM pg_statio_user_tables"
    return session.number(f"SELECT buffers_backend - ({pages}) FROM pg_stat_bgwriter")


def publish_backend_writes(session: Session, case: Case) -> None:
    """In version 15 the checkpointer does that, when it is woken or has ended a checkpoint."""
    if case.recover:
        session.execute("SELECT pg_reload_conf()", "SELECT pg_sleep(0.5)")
    else:
        session.execute("CHECKPOINT", "CHECKPOINT")


def server_cpu_s(session: Session) -> float:
    """Of all its processes, with those that have ended."""
    pid = session.server_pid
    children = Path(f"/proc/{pid}/task/{pid}/children")
    while True:  # the time of a child that ends meanwhile moves to its parent
        listed = children.read_text()
        with suppress(FileNotFoundError, ProcessLookupError):
            stats = [Path(f"/proc/{one}/stat").read_text() for one in [pid, *listed.split()]]
            if children.read_text() == listed:
                break
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_clients(cluster: Cluster, session: Session, case: Case) -> dict[str, float]:
    options = [f"--builtin={case.transaction}", "--protocol=prepared", "--no-vacuum"]
    options += [f"--client={case.clients}", f"--transactions={case.transactions // case.clients}"]
    options += [f"--rate={case.rate}"] * bool(case.rate)
    with scratch_folder() as folder:
        cpu_before_s = children_cpu_s()
        pgbench(cluster, session, *options, "--log", f"--log-prefix={folder}/log")
        cpu_s = children_cpu_s() - cpu_before_s
        (log,) = folder.iterdir()
        lines = [list(map(int, line.split())) for line in log.read_text().splitlines()]
    if len(lines) != case.transactions:
        raise RuntimeError(f"pgbench ran {len(lines)} transactions of {case.transactions}")
    latencies_s = [line[2] / 1e6 for line in lines]
    ends_s = [line[4] + line[5] / 1e6 for line in lines]
    start_s = min(end - latency for end, latency in zip(ends_s, latencies_s))
    # A client's first transaction also reads the catalogs, and prepares the statements.
    usual_s = [line[2] / 1e6 for line in lines if line[1] > lines[0][1]]
    return {
        "per_s": len(lines) / (max(ends_s) - start_s),
        "p99_ms": statistics.quantiles(usual_s, n=100)[-1] * 1e3,
        "driver_cpu_us": cpu_s / len(lines) * 1e6,
    }


def run_load(cluster: Cluster, session: Session, case: Case) -> dict[str, float]:
    job = case.vacuum_job(cluster.version)
    others = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'"
    before, cpu_before_s = counters(session, cluster.version), server_cpu_s(session)
    with ThreadPoolExecutor() as threads:
        clients = threads.submit(run_clients, cluster, session, case)
        while job and not clients.done() and session.number(others) < case.clients:
            time.sleep(0.005)
        start = time.monotonic()
        session.execute(*(job.statements if job else ()))
        figures = {"other_s": time.monotonic() - start if job else 0, **clients.result()}
    while session.number(others):  # a backend publishes its counts as it ends
        time.sleep(0.005)
    after = counters(session, cluster.version)
    figures["cpu_us"] = (server_cpu_s(session) - cpu_before_s) / case.transactions * 1e6
    return figures | {name: after[name] - before[name] for name in after}


def arrange_cache(cluster: Cluster, tables: list[Path], cache: str) -> None:
    """The catalogs stay cached, as on a server that has run for a while."""
    system("sync", "--file-system", cluster.data, cluster.data / "pg_wal/.")
    for path in [*tables, *(cluster.data / "pg_wal").glob("0*")]:
        evict(path)
    if cache == "warm":
        for path in tables:
            path.read_bytes()


def recovery_s(cluster: Cluster, settings: dict[str, object]) -> float:
    """From the first record to the end of the closing checkpoint, by the server's log."""
    with cluster.running(settings, crash=True) as session:
        log = session.log.read_text()
    events = ("redo starts", "database system is ready")
    start, end = (float(re.findall(rf"([\d.]+) LOG: +{event}", log)[0]) for event in events)
    return end - start


@contextmanager
def prepared_copy(settled: Cluster, site: Site, case: Case) -> Iterator[tuple[Cluster, list[Path]]]:
    """A cluster that is checkpointed at the start of a WAL segment, and its tables' files."""
    job = case.vacuum_job(settled.version)
    with scratch_folder(site.folder) as folder, scratch_folder(site.wal_folder(case)) as wal_parent:
        cluster = settled.copied_to(folder)
        with cluster.running(QUIET) as session:
            if case.transaction == "select-only":
                session.execute("VACUUM")  # or the readers would prune, and so write
            session.execute(*(job.setup if job else ()), "SELECT pg_switch_wal()")
            tables = [cluster.data / name for name in session.execute(TABLE_FILES).split()]
        if case.wal_disk:
            wal = Path(shutil.move(cluster.data / "pg_wal", wal_parent))
            system("chown", "--recursive", f"--reference={cluster.data}", wal)
            (cluster.data / "pg_wal").symlink_to(wal)
        keep_wal_segments(cluster, min(case.max_wal_mb * MB // SEGMENT, 7 if job else 4))
        yield cluster, tables


def run_server(settled: Cluster, site: Site, case: Case) -> Figures:
    settings = QUIET | case.settings(settled.version)
    with prepared_copy(settled, site, case) as (cluster, tables):
        arrange_cache(cluster, tables, case.cache)
        with cluster.running(settings, crash=True) as session:
            writes_before = backend_writes(session, cluster.version)
            with site.at_speed(case.speed):
                figures = run_load(cluster, session, case)
            if cluster.version == 15:
                publish_backend_writes(session, case)
            figures["backend_writes"] = backend_writes(session, cluster.version) - writes_before
        if case.recover:
            arrange_cache(cluster, tables, "cold")
            with site.at_speed(case.speed):
                figures["other_s"] = recovery_s(cluster, settings)
    return Figures(**figures)
