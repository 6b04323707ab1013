"""The test disk's flaws are what they claim to be. Delays are read from the disk's own clock."""

import sys

import pytest

from tests.cli.test_fixtures import Direct, fails
from tests.support.build import GB, MB, PAGE
from tests.support.clock import disk_clock
from tests.support.disk import Speed
from tests.support.program import run

pytestmark = pytest.mark.once


def cost_ms(disk, action, *arguments):
    before = int.from_bytes(disk.clock.read_bytes(), sys.byteorder)
    fails(action, *arguments)
    return round((int.from_bytes(disk.clock.read_bytes(), sys.byteorder) - before) / 1e6, 3)


def test_a_full_cache_slows_writes_and_each_band_stalls(make_disk, cleanup):
    pages = PAGE / MB
    speed = Speed(
        mb_per_s=8.192, cache_mb=2 * pages, full_mb_per_s=4.096, band_mb=3 * pages, band_ms=10
    )
    disk = make_disk(speed=speed)
    direct = Direct(disk, cleanup)
    assert [cost_ms(disk, direct.write, page, b"a") for page in range(7)] == [1, 1, 12, 2, 2, 12, 2]
    assert cost_ms(disk, direct.read, 0) == 1


def test_rest_empties_the_cache(make_disk, cleanup):
    disk = make_disk(speed=Speed(cache_mb=PAGE / MB, full_mb_per_s=1, cache_rest_s=1e-9))
    direct = Direct(disk, cleanup)
    assert [cost_ms(disk, direct.write, page, b"a") for page in range(3)] == [0, 0, 0]


def test_bad_and_slow_sectors(make_disk, cleanup):
    disk = make_disk(speed=Speed(request_ms=1))
    direct = Direct(disk, cleanup)
    disk.spoil(1 * PAGE + 512, 512, "read", heals=True, after_ms=5)
    disk.spoil(3 * PAGE)
    disk.slow_zone(4 * PAGE, PAGE + PAGE // 2, factor=5)
    disk.slow_zone(6 * PAGE, 512, ms=7)
    assert [cost_ms(disk, direct.read, page) for page in range(8)] == [1, 5, 1, 0, 5, 3, 8, 1]
    assert [page for page in range(8) if fails(direct.read, page)] == [1, 3]
    assert [page for page in range(8) if fails(direct.write, page, b"a")] == [3]
    assert [page for page in range(8) if fails(direct.read, page)] == [3]


def test_only_the_nth_flush_stalls(make_disk, cleanup):
    disk = make_disk()
    direct = Direct(disk, cleanup)
    disk.stall("flush", nth=3, seconds=0.02)
    assert [cost_ms(disk, direct.flush) for _ in range(5)] == [0, 0, 20, 0, 0]


def test_a_false_capacity_of_20_tb_wraps_around(make_disk, cleanup):
    disk = make_disk(20 * 1024 * GB)
    direct = Direct(disk, cleanup)
    last = disk.size // PAGE - 1
    direct.write(last, b"a")
    assert (direct.read(last), direct.read(MB // PAGE - 1)) == (b"a", b"\0")
    disk.wrap_at(MB)
    direct.write(last, b"b")
    assert (direct.read(last), direct.read(MB // PAGE - 1)) == (b"b", b"b")


def test_a_seeded_cut_tears_only_unflushed_writes_and_says_what_it_took(make_disk, cleanup):
    disk = make_disk(MB)
    direct = Direct(disk, cleanup)

    def cut(seed):
        disk.repair()
        for page in range(24):
            direct.write(page, b"a")
        direct.flush()
        disk.clear()
        disk.cut_power(nth=20, seed=seed)
        assert [fails(direct.write, page, b"b") for page in range(20)] == [False] * 19 + [True]
        expected = bytearray(b"b" * 20 * PAGE + b"a" * 4 * PAGE)
        for loss in disk.requests("loss"):
            expected[loss.offset : loss.offset + loss.length] = b"a" * loss.length
        assert disk.read_image(0, 24 * PAGE) == expected
        return [bytes(sorted(set(expected[at : at + PAGE]))) for at in range(0, 20 * PAGE, PAGE)]

    assert set(cut(1)) == {b"a", b"b", b"ab"}
    assert cut(1) == cut(1) != cut(2)


def test_a_disk_that_ignores_flushes_loses_its_newest_writes(make_disk, cleanup):
    disk = make_disk(MB)
    direct = Direct(disk, cleanup)
    disk.ignore_flushes(2 * PAGE)
    for page in range(4):
        direct.write(page, b"a")
        direct.flush()
    disk.cut_power()
    assert disk.read_image(0, 4 * PAGE)[::PAGE] == b"aa\0\0"


def test_on_the_disks_clock_a_latency_is_what_was_set(make_disk):
    disk = make_disk(MB, Speed(request_ms=0.25))
    row = run("--pattern forward --direct", disk, **disk_clock(disk)).row
    assert row.lat_mean_us == pytest.approx(250, rel=0.02)
