"""iobench predicts the counts of a real PostgreSQL. Times are left to ./dev bench postgres."""

import pytest

from tests.peers.postgres_jobs import counts_agree, open_bench, vacuum
from tests.support.build import KB, MB
from tests.support.cluster import installed_bin_folder
from tests.support.disk import Speed

pytestmark = [pytest.mark.root, pytest.mark.once]

TABLE = 32 * MB
POOL = 128 * MB


@pytest.fixture
def bench(cleanup):
    bin_folder = installed_bin_folder()
    if bin_folder is None:
        pytest.skip("needs a PostgreSQL server, version 15 to 18")
    return cleanup.enter_context(open_bench(bin_folder, wal_bytes=48 * MB))


@pytest.mark.parametrize("ring_kb, flush_ms", [(128, 1), (256, 1), (256, 8)])
def test_vacuum_syncs_and_writes_agree(bench, ring_kb, flush_ms):
    job = vacuum(bench.version, TABLE, POOL, ring_kb * KB)
    speed = Speed(flush_ms=flush_ms)
    real = bench.postgres(job, speed)
    predicted = bench.iobench(job, speed, real.pages)
    laps = TABLE // (ring_kb * KB)
    assert real.wal_syncs >= laps - 1, "PostgreSQL did not do the job that we meant"
    assert counts_agree(real.wal_syncs, predicted.wal_syncs, slack=3), (real, predicted)
    assert counts_agree(real.heap_writes, predicted.heap_writes), (real, predicted)
