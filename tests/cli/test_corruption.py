"""Damaged pages are named with their place and their kind; an unfinished heap is recognised."""

import os
import signal

import pytest

from tests.support.build import KB, MB, PAGE
from tests.support.faults import errors_of
from tests.support.program import run, start

PAGES = 16
LOG = "--wal-init append"


def read_page(path, number):
    with open(path, "rb") as file:
        return os.pread(file.fileno(), PAGE, number * PAGE)


def write_at(path, offset, data):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), data, offset)
        os.fsync(file.fileno())


def flip_bit(path, number, position=5000):
    write_at(path, number * PAGE + position, bytes([read_page(path, number)[position] ^ 4]))


def tear(path, number):
    """The first half of a new version of the page, over the second half of the old."""
    old = read_page(path, number)
    run(f"--pattern ring {LOG}", path)
    write_at(path, number * PAGE + 4 * KB, old[4 * KB :])


def misplace(path, number):
    write_at(path, number * PAGE, read_page(path, 3))


def replace_from_other_heap(path, number):
    run(f"prepare --size {PAGES}pages", path.with_name("other"))
    write_at(path, number * PAGE, read_page(path.with_name("other"), number))


def zero(path, number):
    write_at(path, number * PAGE, bytes(PAGE))


@pytest.fixture
def heap(tmp_path):
    run(f"prepare --size {PAGES}pages", tmp_path / "heap")
    return tmp_path / "heap"


def check_named(result, path, number, finding=""):
    (message,) = errors_of(result)
    assert f'page {number} of "{path}" at offset {number * PAGE} is corrupt: ' in message
    assert finding in message
    assert all(row.status == "failed" for row in result.rows)


@pytest.mark.parametrize("number", [0, 9, PAGES - 1])
@pytest.mark.parametrize(
    "damage, finding",
    [(flip_bit, "flipped bit"), (tear, "torn write"), (misplace, "holds page 3"), (zero, "zeros")],
)
def test_verify_names_the_page_and_the_damage(heap, damage, finding, number):
    damage(heap, number)
    check_named(run("--pattern backward --verify", heap, status=3), heap, number, finding)


def test_a_page_of_another_heap_is_found_without_verify(heap):
    replace_from_other_heap(heap, 9)
    check_named(run("--pattern forward", heap, status=3), heap, 9, "another heap")


def test_damage_to_any_field_of_the_first_page_is_found(heap):
    """That page says what the file is, so its damage must not turn the file into a foreign one."""
    for position in [0, 8, 9, 10, 11, 12, 13, 16, 24, 32, 40, 48, 56, PAGE - 1]:
        flip_bit(heap, 0, position)
        check_named(run("--pattern backward --verify", heap, status=3), heap, 0)
        flip_bit(heap, 0, position)


@pytest.mark.parametrize("driver", ["sync", "io_uring", "libaio", "worker"])
@pytest.mark.parametrize("pattern", ["forward", "backward", "random", "ring", "vacuum"])
def test_every_reader_checks(heap, pattern, driver):
    flip_bit(heap, 9)
    damaged = read_page(heap, 9)
    # A pattern that rewrites pages checks them unasked, or it would seal the damage in.
    options = LOG if pattern in ("ring", "vacuum") else "--verify"
    arguments = f"--pattern {pattern} --driver {driver} --prefetch 8 --combine 4 {options}"
    check_named(run(arguments, heap, status=3), heap, 9, "flipped bit")
    assert read_page(heap, 9) == damaged


@pytest.mark.parametrize("number", [4, 9, 4 + PAGES - 1])
def test_verify_checks_what_an_earlier_run_left_on_a_device(make_loop, number):
    device = make_loop()
    arguments = f"--pattern forward --offset 4pages --size {PAGES}pages --verify"
    run(f"{arguments} --destroy-data", device)
    flip_bit(device, number)
    check_named(run(arguments, device, status=3), device, number, "flipped bit")


def test_a_killed_prepare_is_recognised(tmp_path):
    heap = tmp_path / "heap"
    with start("prepare --size 64MB --max-rate 1MB", heap) as running:
        running.wait_until(lambda: heap.exists() and heap.stat().st_size > 0)
        running.process.kill()
        running.finish(status=-signal.SIGKILL)
    # Whatever its length: also within a page, or as long as it was meant to be.
    for size in (heap.stat().st_size, 64 * MB, 4 * KB):
        os.truncate(heap, size)
        for pattern in ("forward", "ring"):
            assert "prepare was cut short" in run(f"--pattern {pattern}", heap, status=2).stderr
