"""Cuts the test disk's power at seeded moments, and reads what was durable."""

import random
from collections import defaultdict

import pytest

from tests.support.build import MB
from tests.support.faults import errors_of, run_with_fault
from tests.support.pages import heap_page, split_pages, wal_page, wal_pages, wal_records

# The WAL starts at the first whole megabyte after the heap.
WAL_START = 1 * MB
DEVICE = "--direct --destroy-data --size 96pages"
CUTS = 3


def cut_power_during(disk, arguments, seed, fault="none"):
    """Yields each cut's result. The disk kept every heap write, and only flushed WAL."""
    disk.clear()
    run_with_fault(fault, disk, arguments, disk)
    requests = disk.requests()
    # The kernel merges the preparation's writes differently each time, but not its flushes.
    logs = [any(map(wal_page, request.heads.values())) for request in requests]
    first_logged = logs.index(True)
    flushes = sum(request.operation == "flush" for request in requests[:first_logged])
    moments = random.Random(seed)
    cuts = 0
    span = len(requests) - first_logged
    while cuts < CUTS:
        nth = round(moments.uniform(0.2, 0.7) * span)
        disk.cut_power(nth, spare_below=WAL_START, after_flushes=flushes)
        result = run_with_fault(fault, disk, arguments, disk, status=None)
        if result.status == 0:
            # Its clients shared more flushes this time, and it ended before the cut.
            assert nth > 10 and all(request.succeeded for request in disk.requests())
            span = nth
        else:
            assert (result.status, len(errors_of(result)), result.row.status) == (3, 1, "failed")
            assert result.row.ops > 0
            cuts += 1
            yield result
        disk.repair()
        disk.clear()


def durable_wal(disk):
    return disk.read_image(WAL_START, 4 * MB)


def pages_ahead_of_wal(disk):
    """How many changed heap pages there are, and how many of them the durable WAL lacks."""
    durable_lsn = max((page.end_lsn for page, _ in wal_pages(durable_wal(disk))), default=0)
    pages = filter(None, map(heap_page, split_pages(disk.read_image(0, WAL_START))))
    lsns = [page.lsn for page in pages if page.lsn]
    return len(lsns), sum(lsn > durable_lsn for lsn in lsns)


def durable_commits(disk):
    """Their number. Each client's must be an unbroken series from its first."""
    counts = defaultdict(list)
    for record in wal_records(durable_wal(disk)):
        if record.kind == "commit":
            counts[record.subject >> 48].append(record.subject % 2**48)
    assert all(series == list(range(len(series))) for series in counts.values())
    return sum(map(len, counts.values()))


RING = "--pattern ring --ring 8pages"


@pytest.mark.threads
@pytest.mark.parametrize(
    "arguments",
    [
        RING,
        f"{RING} --ring-policy reject --pool 16pages --full-page-writes=off",
        f"{RING} --ring-policy handoff --pool 16pages --sync-method open_datasync",
        f"{RING} --driver io_uring --prefetch 4 --clients 2 --commit-rate 200",
        "--pattern vacuum --postgres 18 --ring 8pages --dead 50",
    ],
)
def test_no_page_is_ahead_of_the_durable_wal(make_disk, arguments):
    disk = make_disk(size=20 * MB)
    changed = 0
    for result in cut_power_during(disk, f"{arguments} {DEVICE}", seed=arguments):
        pages, ahead = pages_ahead_of_wal(disk)
        assert ahead == 0
        assert durable_commits(disk) >= (result.row.commits or 0)
        changed += pages
    assert changed > 0


COMMIT = "--pattern commit --direct --destroy-data --offset 1MB --size 8pages --record-size 400"


@pytest.mark.threads
@pytest.mark.parametrize(
    "options", ["--clients 1", "--clients 4 --sync-method fsync", "--sync-method open_sync"]
)
def test_every_acknowledged_commit_is_durable(make_disk, options):
    disk = make_disk(size=20 * MB)
    for result in cut_power_during(disk, f"{COMMIT} {options}", seed=options):
        assert 0 <= durable_commits(disk) - result.row.commits <= result.row.clients


@pytest.mark.once
def test_without_the_flush_pages_get_ahead(make_disk):
    disk = make_disk(size=20 * MB)
    for _ in cut_power_during(disk, f"{RING} {DEVICE}", seed=1, fault="lose-syncs"):
        assert pages_ahead_of_wal(disk)[1] > 0


@pytest.mark.once
def test_without_the_flush_commits_are_lost(make_disk):
    disk = make_disk(size=20 * MB)
    for result in cut_power_during(disk, COMMIT, seed=1, fault="lose-syncs"):
        assert durable_commits(disk) < result.row.commits
