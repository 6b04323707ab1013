"""index-build, a vacuum of a table with a history, and --think auto."""

import pytest

from tests.support.build import MB, PAGE
from tests.support.clock import disk_clock
from tests.support.program import run
from tests.support.strace import READS, SYNCS, WRITES, trace

VACUUM = "--pattern vacuum --wal-init append --size 400pages --ring 16pages"
BUILD = "--pattern index-build --wal-init append --size 600pages"
LEAVES = 100  # for 600 pages of 61 rows


def pages_of(traced, calls, name):
    """Single pages only: preparation moves larger chunks."""
    named = (call for call in traced.calls(*calls) if call.path.endswith(f"/{name}"))
    return [call.offset // PAGE for call in named if call.length == PAGE]


def phases(result):
    return {row.phase: row for row in result.rows}


def test_visible_pages_are_never_read(tmp_path):
    options = f"{VACUUM} --dead 0 --indexes 0 --visible 80"
    head = trace(options, tmp_path)
    assert pages_of(head, READS, "heap") == pages_of(head, WRITES, "heap") == list(range(320, 400))
    spread = trace(options, "--visible-layout=spread", tmp_path)
    assert pages_of(spread, READS, "heap") == [page for page in range(400) if page % 40 >= 32]
    assert run(f"{VACUUM} --visible 100", tmp_path).row.pages == 0


def test_visible_pages_are_never_cut_off(tmp_path):
    for layout, end_page in (("head", 320), ("spread", 392)):
        options = f"{VACUUM} --size 400pages --visible 80 --visible-layout {layout}"
        cuts = [int(call.arguments[1]) for call in trace(options, tmp_path).calls("ftruncate")]
        assert cuts == [end_page * PAGE] * (400 - end_page >= 400 // 16)


def test_hinted_pages_cost_only_their_read(tmp_path):
    options = f"{VACUUM} --checksums --indexes 0 --rows-per-page 50 --dead 0.25"
    fresh = run(options, tmp_path).row
    traced = trace(options, "--hinted=100", tmp_path)
    assert (fresh.writes_per_page, traced.row.writes_per_page) == (1, 0.125)
    assert len(pages_of(traced, READS, "heap")) == 400
    assert (fresh.wal_bytes // PAGE // 10, traced.row.wal_bytes // PAGE) == (40, 50)
    assert run(options, "--hinted=100", "--freeze", tmp_path).row.writes_per_page == 1


def test_every_index_is_read_in_every_pass(tmp_path):
    options = f"{VACUUM} --dead 50 --index-size 70pages --dead-store array --work-mem 64kB"
    traced = trace(options, "--indexes=3", tmp_path)
    assert traced.row.index_passes == 2 and phases(traced)["index"].pages == 2 * 3 * 70
    assert set(pages_of(traced, WRITES, "index")) == set(range(3 * 70))
    assert "index" not in phases(run(options, "--indexes=0", tmp_path))


@pytest.mark.threads
def test_a_server_leaves_its_indexes_alone_for_a_few_dead_rows(tmp_path):
    few, more = run(f"{VACUUM} --postgres 17 --rows-per-page 100 --dead 0.01,0.02", tmp_path).totals
    assert (few.index_passes, more.index_passes) == (0, 1)


def test_page_images_follow_the_redo_point(tmp_path):
    load = "--pattern load --checksums --wal-init append --size 200pages --between-phases"
    unbroken, broken = (phases(run(load, how, tmp_path)) for how in ("nothing", "checkpoint"))
    for phase in ("vacuum", "freeze"):
        assert (unbroken[phase].wal_bytes // PAGE, broken[phase].wal_bytes // PAGE) == (3, 201)
    vacuum = phases(run(f"{VACUUM} --dead 10 --between-phases checkpoint", tmp_path))
    assert vacuum["heap-vacuum"].wal_bytes > 400 * PAGE


def test_evict_sends_a_later_phase_to_the_device(make_disk):
    disk = make_disk(64 * MB)
    options = "--pattern vacuum --size 400pages --dead 10 --destroy-data --between-phases"
    cached, cold = (phases(run(options, how, disk)) for how in ("nothing", "evict"))
    # Read-ahead past the end of the index may still arrive.
    assert cached["heap-vacuum"].dev_read_bytes <= 64 * PAGE
    assert cold["heap-vacuum"].dev_read_bytes >= (400 - 32) * PAGE


def test_load_can_end_after_its_copy(tmp_path):
    result = run("--pattern load --wal-init append --size 20pages --last-step copy", tmp_path)
    assert list(phases(result)) == ["copy", "checkpoint", "total"]


@pytest.mark.threads
@pytest.mark.parametrize("version, records, syncs_index", [(15, LEAVES, True), (18, 4, False)])
def test_an_index_that_fits_in_memory(tmp_path, version, records, syncs_index):
    traced = trace(f"{BUILD} --postgres {version}", tmp_path, **disk_clock())
    found = phases(traced)
    assert list(found) == ["heap-scan", "leaves", "sync", "total"]
    assert (found["heap-scan"].pages, found["heap-scan"].wal_bytes) == (600, 0)
    assert (found["leaves"].pages, found["leaves"].ops) == (LEAVES, records)
    assert found["leaves"].wal_bytes / PAGE == pytest.approx(0.9 * LEAVES, abs=1)
    assert pages_of(traced, WRITES, "index") == list(range(LEAVES))
    assert pages_of(traced, WRITES, "heap") == pages_of(traced, WRITES, "sort") == []
    index_syncs = [call for call in traced.calls(*SYNCS) if call.path.endswith("/index")]
    assert len(index_syncs) == 1 + syncs_index and traced.row.wal_syncs == 1


@pytest.mark.parametrize("order", ["heap", "random"])
@pytest.mark.parametrize("memory, merges", [("512kB", 0), ("128kB", 1)])
def test_a_sort_that_spills_reads_back_each_page_that_it_wrote(tmp_path, order, memory, merges):
    traced = trace(f"{BUILD} --work-mem {memory} --index-order {order}", tmp_path)
    written, read = pages_of(traced, WRITES, "sort"), pages_of(traced, READS, "sort")
    assert written == sorted(read) == list(range(90 * (1 + merges)))  # 20 bytes for each row
    assert (read == written) == (order == "heap")
    assert ("merge" in phases(traced)) == bool(merges)
    assert not list(tmp_path.iterdir())


def test_an_index_build_on_a_device_stays_within_its_plan(make_disk):
    disk = make_disk(64 * MB)
    options = "--pattern index-build --size 600pages --work-mem 128kB --hinted 0 --checksums"
    plan = run(options, "--destroy-data", "--dry-run", disk).stdout
    run(options, "--destroy-data", disk)
    promised = int(plan.partition("writes at most ")[2].split()[0])
    assert promised / 2 < sum(write.length for write in disk.requests("write")) <= promised
    assert run("--pattern forward --verify --size 600pages", disk).row.verify == "on"


@pytest.mark.once
def test_think_auto_takes_time_by_the_row_and_says_so(tmp_path):
    options = "--pattern load --last-step copy --unlogged --size 200pages --rows-per-page 200"
    plain, auto = run(options, "--think=0,auto", tmp_path).totals
    assert (plain.think_us, plain.cpu_scale, plain.rows_per_page) == (0, None, None)
    assert (auto.think_us, auto.rows_per_page) == (None, 200)
    # No processor parses a row of four fields in 50 ns of the reference's.
    assert auto.seconds > 200 * 200 * 50e-9 * auto.cpu_scale > 0
    assert "give --think a time" in run("--pattern wal --think auto", tmp_path, status=2).stderr
