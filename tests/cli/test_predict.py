"""predict: from a snapshot to samples, and from those to the whole table."""

import signal

import pytest

from tests.support.build import GB, MB, PAGE
from tests.support.clock import disk_clock
from tests.support.disk import Speed
from tests.support.program import run, start
from tests.support.strace import trace

pytestmark = pytest.mark.threads

OPERATIONS = ["scan", "copy", "vacuum", "freeze", "create-index"]
QUICK = "predict --think 0 --repeat 1 --size 4MB"
HUGE_PAGES = 2048 * GB // PAGE


@pytest.fixture
def snapshot(tmp_path):
    def write(pages=4096, version=15, settings="", **facts):
        table = {"schema": "public", "name": "orders", "pages": pages, "rows": pages * 61, **facts}
        lines = ["snapshot = 1", f"server_version_num = {version}0004", "data_checksums = 0"]
        lines += [f"table1_{key} = '{value}'" for key, value in table.items()] + ["complete = on"]
        path = tmp_path / "shop.conf"
        path.write_text("".join(f"iobench.{line}\n" for line in lines) + settings)
        return f"--conf={path}"

    return write


def test_each_operation_has_a_row_and_a_scaled_figure_is_marked(snapshot, tmp_path):
    result = run(QUICK, snapshot(), tmp_path)
    assert [(row.operation, row.phase) for row in result.rows] == [(o, "total") for o in OPERATIONS]
    for row in result.rows:
        assert (row.table, row.sample_pct, row.size_pages) == ("public.orders", 12.5, 512)
        assert 0 < row.predicted_low_s < row.predicted_s < row.predicted_high_s
    assert result.stderr.count("scaled from 12%") == 5
    assert [path.name for path in tmp_path.iterdir()] == ["shop.conf"]


def test_a_small_table_is_run_whole(snapshot, tmp_path):
    options = "predict --only vacuum --repeat 1"
    row = run(options, snapshot(100), tmp_path).row
    assert (row.sample_pct, row.predicted_s) == (100, row.seconds) and row.cpu_scale > 0
    table = run(options, "--format=table", snapshot(100), tmp_path).stdout
    assert "run at full size" in table and "scaled" not in table


@pytest.mark.once
def test_each_repeat_tests_the_processor_but_a_sweep_does_so_once(snapshot, tmp_path):
    def tests_of_the_processor(*arguments):
        calls = trace(*arguments, tmp_path, calls="clock_gettime").calls()
        return sum(call.arguments[0] == "CLOCK_THREAD_CPUTIME_ID" for call in calls) / 2

    assert tests_of_the_processor("predict --only scan --size 4MB --repeat 3", snapshot()) == 3
    sweep = "--pattern forward --size 1MB --prefetch 0,4 --repeat 2 --think auto"
    assert tests_of_the_processor(sweep) == 1


@pytest.mark.once
def test_a_sample_predicts_the_run_of_the_whole(snapshot, make_disk, make_filesystem):
    disk = make_disk(512 * MB, head_bytes=0)
    folder = make_filesystem("ext4", disk)
    disk.set_speed(Speed(flush_ms=1))
    command = "predict --think 0 --repeat 1 --only freeze --size"
    part, whole = (
        run(command, size, snapshot(), folder, **disk_clock(disk)).row for size in ("8MB", "all")
    )
    assert (part.sample_pct, whole.sample_pct) == (25, 100)
    assert part.predicted_s == pytest.approx(whole.seconds, rel=0.1)
    assert part.predicted_wal_bytes == pytest.approx(whole.predicted_wal_bytes, rel=0.02)
    assert part.bound_by == whole.bound_by == "WAL syncs"


def test_the_cost_delay_bounds_autovacuum_and_nothing_else(snapshot, tmp_path):
    conf = snapshot(settings="vacuum_cost_delay = 50\nvacuum_cost_limit = 1100\n")
    scan, vacuum = run(QUICK, "--only=vacuum,scan", conf, tmp_path).rows
    assert (scan.cost_delay_us, vacuum.cost_delay_us, vacuum.bound_by) == (0, 50000, "cost delay")
    assert vacuum.predicted_s > 0.5 * 4096 * 22 / 1100 * 0.05


def test_the_statistics_shape_the_sample(snapshot, tmp_path):
    indexes = {"index1": "700 1.0", "index2": "1000 0.01", "index3": "700"}
    history = {"visible_pages": 4096, "seq_scans": 9, **indexes}
    scan, _, vacuum, freeze, build = run(QUICK, snapshot(dead_rows=512, **history), tmp_path).rows
    assert (scan.pattern, round(scan.dirty_pct, 1), scan.change) == ("ring", 12.5, "rows")
    assert (vacuum.visible_pct, vacuum.hinted_pct, vacuum.freeze) == (0, 100, "off")
    assert (vacuum.indexes, vacuum.index_pages, vacuum.index_order) == (3, 100, "random")
    assert (freeze.visible_pct, freeze.freeze) == (0, "on")
    assert (build.index_pages, build.index_order) == (125, "random")

    roomy = snapshot(dead_rows=512, row_bytes=80, **history)
    assert run(QUICK, "--only=scan", roomy, tmp_path).row.change == "hints"

    grown = snapshot(version=18, **history | {"visible_pages": 3072, "frozen_pages": 2048})
    scan, vacuum, freeze = run(QUICK, "--only=scan,vacuum,freeze", grown, tmp_path).rows
    assert scan.pattern == "forward"
    assert (vacuum.visible_pct, vacuum.visible_layout, vacuum.hinted_pct) == (75, "head", 0)
    assert (freeze.visible_pct, freeze.pages) == (50, 256)


def test_passes_and_spill_are_those_of_the_full_size(snapshot, tmp_path):
    rows = HUGE_PAGES * 61
    facts = {"rows": rows - rows // 10, "dead_rows": rows // 10, "index1": f"{rows // 366} 0"}
    command = f"{QUICK} --only vacuum,create-index"
    vacuum, build = run(command, snapshot(HUGE_PAGES, **facts), tmp_path).rows
    assert vacuum.predicted_passes == -(-rows // 10 // (64 * MB // 6)) == 147
    assert (vacuum.index_passes, vacuum.between_phases) == (1, "evict")
    assert build.predicted_passes == 2  # 15,616 runs, merged 240 at a time
    assert build.work_mem_bytes < 512 * 61 * 64  # so the sample spills too

    more = run(command, "--maintenance-work-mem=64GB", snapshot(HUGE_PAGES, 18, **facts), tmp_path)
    assert [row.predicted_passes for row in more.rows] == [1, 1]


def test_a_checkpoint_falls_within_a_vacuum_that_logs_enough(snapshot, tmp_path):
    def vacuum(settings):
        conf = snapshot(8192, settings=settings, dead_rows=50000, index1="1400 1")
        return run(QUICK, "--only=vacuum", conf, tmp_path).row

    roomy, tight = vacuum(""), vacuum("max_wal_size = 96MB\n")
    assert (roomy.between_phases, tight.between_phases) == ("nothing", "checkpoint")
    assert tight.predicted_wal_bytes - roomy.predicted_wal_bytes == pytest.approx(64 * MB, rel=0.03)


def test_a_dry_run_writes_nothing_and_names_stay_text(snapshot, tmp_path):
    conf = snapshot(HUGE_PAGES, name=r"=1+1\033[2J", toast_pages=HUGE_PAGES)
    result = run("predict --dry-run", conf, tmp_path)
    assert "vacuum of 512 MB" in result.stdout and "TOAST" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.conf"]


@pytest.mark.parametrize(
    "options, facts, message",
    [
        ("--table order", {}, "orders"),
        ("--only scan,vaccum", {}, '"vaccum" is not one of'),
        ("--size 1MB", {}, "raise --size"),
        ("--only vacuum --ring 1MB,2MB", {}, "no list"),
        ("--max-write 1MB", {}, "--max-write"),
        ("", {"pages": 0}, "is empty"),
    ],
)
def test_mistakes_are_refused(snapshot, tmp_path, options, facts, message):
    assert message in run(f"predict {options}", snapshot(**facts), tmp_path, status=2).stderr


def test_it_needs_a_snapshot_and_a_folder(snapshot, tmp_path):
    assert "iobench snapshot" in run("predict", tmp_path, status=2).stderr
    (tmp_path / "file").write_bytes(bytes(MB))
    assert "needs a folder" in run("predict", snapshot(), tmp_path / "file", status=2).stderr


def test_a_part_of_a_sample_predicts_nothing(snapshot, tmp_path):
    cut = run(QUICK, "--only=freeze", "--max-write=24MB", snapshot(), tmp_path, status=1)
    assert not any(row.predicted_s for row in cut.rows)
    with start("predict --only scan --think 1s", snapshot(), tmp_path) as running:
        running.wait_until(lambda: len(list(tmp_path.iterdir())) > 1)
        running.process.send_signal(signal.SIGINT)
        stopped = running.finish(status=130)
    assert not any(row.predicted_s for row in stopped.rows) and "scaled" not in stopped.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["shop.conf"]
