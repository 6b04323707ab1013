"""forward, backward and random: the calls that they make, and what they report."""

import re
import subprocess
import time
from contextlib import ExitStack

import pytest

from tests.support.build import IOBENCH, KB, MB, PAGE
from tests.support.clock import disk_clock
from tests.support.disk import ROTATING, Speed
from tests.support.program import run, start
from tests.support.strace import READS, SYNCS, WRITES, trace

DRIVERS = ["sync", "io_uring", "libaio", "worker"]


@pytest.fixture
def heap(tmp_path):
    run("prepare --size 16MB", tmp_path / "heap")
    return tmp_path / "heap"


def page_calls(traced, path):
    """Advice and reads as (what, first page, pages). The look at a file's header is no page."""
    return [
        ("advise" if call.name == "fadvise64" else "read", call.offset // PAGE, call.length // PAGE)
        for call in traced.calls("fadvise64", *READS, path=path)
        if ("POSIX_FADV_WILLNEED" in call.flags or call.name in READS) and call.length >= PAGE
    ]


def advice(first, end):
    return [("advise", page, 1) for page in range(first, end)]


def reads_down(first, end):
    return [("read", page, 1) for page in reversed(range(first, end))]


def test_the_headline_command_advises_each_window_upward_and_reads_it_downward(make_loop):
    device = make_loop(size=(4 * 32 + 5) * PAGE)
    device.fill()
    traced = trace("--pattern backward --prefetch 32", device)

    opens = traced.calls("open", "openat", path=device)
    assert opens and all("O_RDONLY" in call.flags for call in opens)
    assert traced.calls(*WRITES, *SYNCS, "write", path=device) == []
    windows = [(128, 133), (96, 128), (64, 96), (32, 64), (0, 32)]
    assert page_calls(traced, device) == [
        call for window in windows for call in advice(*window) + reads_down(*window)
    ]
    row = traced.row
    assert (row.first_page, row.last_page, row.pages, row.ops) == (132, 0, 133, 133)
    assert (row.bytes, row.cached_pct, row.depth_mean) == (133 * PAGE, 0, 1)
    assert row.dev_read_bytes >= row.bytes


def test_overlap_asks_one_window_early(heap):
    options = "--pattern backward --prefetch 4 --prefetch-mode overlap --size 12pages"
    assert page_calls(trace(options, heap), heap) == (
        advice(8, 12)
        + advice(4, 8)
        + reads_down(8, 12)
        + advice(0, 4)
        + reads_down(4, 8)
        + reads_down(0, 4)
    )


def test_combine_joins_pages_going_backward_too(heap):
    options = "--pattern backward --prefetch 8 --combine 4 --offset 2pages --size 12pages"
    assert page_calls(trace(options, heap), heap) == [
        ("advise", 8, 4),
        ("advise", 12, 2),
        ("read", 12, 2),
        ("read", 8, 4),
        ("advise", 2, 4),
        ("advise", 6, 2),
        ("read", 6, 2),
        ("read", 2, 4),
    ]


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("prefetch", [0, 1, 32])
def test_a_backward_scan_asks_the_disk_for_each_page_once(make_disk, driver, prefetch):
    disk = make_disk(size=16 * PAGE)
    options = f"--pattern backward --readahead off --driver {driver} --prefetch {prefetch}"
    row = run(options, disk).row
    blocks = [
        block
        for read in disk.requests("read")
        for block in range(read.offset, read.offset + read.length, 4 * KB)
    ]
    assert sorted(blocks) == list(range(0, 16 * PAGE, 4 * KB))
    if prefetch < 2:
        assert [block // PAGE for block in blocks[::2]] == list(range(15, -1, -1))
    assert (row.first_page, row.last_page, row.pages) == (15, 0, 16)


@pytest.mark.parametrize("driver", DRIVERS)
def test_prefetch_saves_a_rotating_disk_most_of_its_seeks(make_disk, driver):
    disk = make_disk(size=2 * MB, speed=Speed(seek_ms=1, mb_per_s=ROTATING.mb_per_s))

    def seeks(prefetch):
        disk.clear()
        run(f"--pattern backward --driver {driver} --prefetch {prefetch}", disk)
        reads = disk.requests("read")
        return sum(one.offset + one.length != then.offset for one, then in zip(reads, reads[1:]))

    assert seeks(0) >= 240
    # Workers race each other to the disk, the more so on a busy machine.
    assert seeks(32) <= (128 if driver == "worker" else 40)


def test_random_covers_the_region_once_in_an_order_that_the_seed_decides(heap):
    def order(seed):
        traced = trace(f"--pattern random --offset 10pages --size 200pages --seed {seed}", heap)
        assert (traced.row.seed, traced.row.offset_pages, traced.row.size_pages) == (seed, 10, 200)
        return [page for _, page, _ in page_calls(traced, heap)]

    first = order(1)
    assert sorted(first) == list(range(10, 210)) and first != sorted(first)
    assert order(1) == first != order(2)


def test_random_keeps_its_advice_ahead_without_batches(heap):
    calls = page_calls(trace("--pattern random --prefetch 4 --size 50pages", heap), heap)
    assert "".join(what[0] for what, _, _ in calls) == "aaaa" + "ra" * 46 + "rrrr"
    assert [page for what, page, _ in calls if what == "advise"] == [
        page for what, page, _ in calls if what == "read"
    ]


def test_random_spans_a_whole_device_and_says_when_its_span_is_small(make_disk):
    disk = make_disk(size=64 * 1024 * MB, speed=ROTATING)
    wide = run("--pattern random --time 200ms", disk).row
    offsets = [read.offset for read in disk.requests("read")]
    assert wide.size_pages * PAGE == 64 * 1024 * MB and max(offsets) > 32 * 1024 * MB
    assert "small-span" not in wide.warning_codes
    assert "small-span" in run("--pattern random --time 200ms --size 1GB", disk).row.warning_codes


@pytest.mark.threads
@pytest.mark.parametrize("driver", DRIVERS[1:])
def test_the_depth_that_was_reached_is_reported(make_disk, driver):
    """Nearly all of the time passes while the disk sits on a full queue."""
    disk = make_disk(size=4 * MB)
    disk.set_queue("nomerges", 2)
    workers = "--io-workers 32" if driver == "worker" else ""
    options = f"--pattern random --direct --time 0 {workers} --driver {driver} --prefetch"
    assert run(options, 0, disk).row.depth_mean == 1
    disk.clear()
    with ExitStack() as stack:
        with disk.holding(after=256):
            running = stack.enter_context(start(options, 32, disk, **disk_clock(disk)))
            running.wait_until(lambda: len(disk.requests()) >= 256 and disk.in_flight == 32)
            disk.skip_time(0.5)
        assert 31 < running.finish().row.depth_mean <= 32


def test_advice_with_direct_reads_is_refused(heap):
    assert (
        "--driver io_uring" in run("--pattern random --direct --prefetch 32", heap, status=2).stderr
    )


def test_a_huge_window_is_advised_in_pieces_that_the_kernel_does_not_cut(heap):
    traced = trace("--pattern backward --prefetch 4096 --combine 1024 --readahead off", heap)
    calls = page_calls(traced, heap)
    assert calls[:128] == [("advise", page, 16) for page in range(0, 2048, 16)]
    assert calls[128:] == [("read", 1024, 1024), ("read", 0, 1024)]
    assert traced.row.read_ahead_kib is not None


@pytest.mark.parametrize(
    "readahead, constant", [("normal", "NORMAL"), ("off", "RANDOM"), ("sequential", "SEQUENTIAL")]
)
def test_the_kernels_readahead_is_set_by_one_advice_and_recorded(heap, readahead, constant):
    traced = trace(f"--pattern forward --size 4pages --readahead {readahead}", heap)
    calls = traced.calls("fadvise64", *READS, path=heap)
    assert calls[-5].flags == {f"POSIX_FADV_{constant}"}
    assert traced.row.readahead == readahead


def test_io_uring_registers_and_submits_a_window_in_one_call(heap):
    options = "--pattern forward --driver io_uring --prefetch 32 --cache warm --size 320pages"
    traced = trace(options, heap, calls="io_uring_enter,io_uring_register")
    registered = set().union(*(call.flags for call in traced.calls("io_uring_register")))
    assert {"IORING_REGISTER_BUFFERS", "IORING_REGISTER_FILES"} <= registered
    assert [call.result for call in traced.calls("io_uring_enter")] == [32] * 10


def test_a_kernel_that_refuses_the_newer_ring_flags_shows_in_the_row(heap):
    options = "--pattern forward --driver io_uring --size 8pages"

    def refusing(calls, status=0):
        refusal = f"io_uring_setup:error=EINVAL:when={calls}"
        return trace(options, heap, calls="io_uring_setup", inject=refusal, status=status)

    # We ask with those flags and then without. A newer liburing makes two calls of each.
    each = len(refusing("1+", status=2).calls()) // 2
    # One ring is set up for the check, and the next for the case.
    for calls, has_flags in (f"1..{each}", True), (f"2..{1 + each}", False):
        row = refusing(calls).row
        features = "fixed-file fixed-buffers" + " defer-taskrun" * has_flags
        assert (row.driver_features, row.pages) == (features, 8)
    assert run("--pattern forward --size 8pages", heap).row.driver_features is None


def test_a_driver_that_opens_but_may_not_be_used_is_named(heap):
    refusal = "io_uring_enter:error=EPERM"
    options = "--pattern forward --driver io_uring"
    traced = trace(options, heap, calls="io_uring_enter", inject=refusal, status=3)
    assert "seccomp" in traced.stderr and traced.row.status == "failed"


def test_a_timed_loop_makes_no_call_but_its_reads(heap):
    calls = trace("--pattern forward --cache keep --verify", heap, calls="all").all_calls
    reads = [at for at, call in enumerate(calls) if call.name == "pread64" and call.length == PAGE]
    timed = calls[reads[-2048] : reads[-1]]
    own = {call.name for call in timed if call.thread == timed[0].thread}
    assert own <= {"pread64", "clock_gettime"}


@pytest.mark.threads
@pytest.mark.parametrize("pattern", ["forward", "backward", "random"])
def test_jobs_share_the_region_between_them(heap, pattern):
    traced = trace(f"--pattern {pattern} --jobs 3 --size 100pages", heap)
    reads = [call for call in traced.calls(*READS, path=heap) if call.length == PAGE]
    assert sorted(call.offset // PAGE for call in reads) == list(range(100))
    assert len({call.thread for call in reads}) == 3
    ends = {"forward": (0, 99), "backward": (99, 0), "random": (None, None)}[pattern]
    assert (traced.row.first_page, traced.row.last_page, traced.row.pages) == (*ends, 100)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_capped_case_is_ok_and_counts_what_it_did(make_disk, driver):
    disk = make_disk(size=256 * MB, speed=Speed(mb_per_s=20))
    row = run(f"--pattern backward --prefetch 8 --driver {driver} --time 100ms", disk).row
    assert (row.status, row.capped, row.first_page) == ("ok", 1, 32767)
    assert row.pages == row.first_page - row.last_page + 1 < 32768
    assert row.seconds >= 0.1


def test_min_time_goes_round_again_cold_each_time(make_disk):
    disk = make_disk(size=MB, speed=Speed(mb_per_s=50))
    row = run("--pattern forward --min-time 200ms", disk).row
    assert row.seconds >= 0.2 and row.capped == 0 and row.pages % 128 == 0
    assert sum(read.length for read in disk.requests("read")) == row.bytes


def test_unused_read_ahead_does_not_spill_into_the_next_case(make_disk):
    disk = make_disk(size=64 * MB, speed=Speed(mb_per_s=20))
    disk.set_queue("read_ahead_kb", 2048)
    _, second = run("--pattern forward,random --size 3MB", disk).totals
    assert (second.dev_read_bytes, second.cached_pct) == (3 * MB, 0)


def test_think_spends_cpu_on_every_page(heap):
    row = run("--pattern forward --size 100pages --think 1ms --cache warm", heap).row
    assert row.seconds >= 0.1 and row.think_us == 1000


@pytest.mark.once
@pytest.mark.parametrize("options", ["random", "backward --driver io_uring --prefetch 32"])
def test_memory_does_not_grow_with_the_target(make_disk, options):
    disk = make_disk(size=8 * 1024 * 1024 * MB)
    command = [IOBENCH, "--pattern", *options.split(), "--size=all", "--time=500ms", str(disk)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        peak_kib = 0
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                peak = re.search(r"VmHWM:\s+(\d+)", status.read())
            peak_kib = max(peak_kib, int(peak[1]) if peak else 0)
            time.sleep(0.02)
    assert process.returncode == 0 and 0 < peak_kib * KB <= 16 * MB


@pytest.mark.threads
def test_jobs_without_a_page_to_read_add_no_depth(heap):
    assert 1 <= run("--pattern forward --jobs 8 --size 2pages", heap).row.depth_mean <= 2
