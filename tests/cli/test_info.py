"""`iobench info` says what a target is and what may be done to it, and writes nothing."""

import os
import re

from tests.support import mounts
from tests.support.build import MB
from tests.support.program import run
from tests.support.strace import SYNCS, WRITES, trace
from tests.support.targets import foreign_file, heap_file


def lines_of(result):
    return dict(re.findall(r"^  (\S.*?)  +(\S.*)$", result.stdout, re.MULTILINE))


def info(target, **options):
    traced = trace("info", target, **options)
    assert traced.calls("mkdir", "mkdirat", "unlinkat", *WRITES, *SYNCS) == []
    assert all("O_RDONLY" in call.flags for call in traced.calls("open", "openat"))
    assert not any("POSIX_FADV_DONTNEED" in call.flags for call in traced.calls("fadvise64"))
    return lines_of(traced)


def test_a_folder_shows_its_device_filesystem_and_drivers(make_loop, make_filesystem):
    device = make_loop(sector_bytes=4096)
    (partition,) = device.partition()
    lines = info(make_filesystem("ext4", partition, options="nobarrier"))
    assert lines["kind"] == "folder"
    assert lines["name"] == f"{partition.name}, on {device.path.name}"
    assert (lines["transport"], lines["sector"], lines["read-ahead"]) == ("loop", "4 kB", "128 kB")
    assert (lines["type"], lines["direct I/O"]) == ("ext4", "in multiples of 4 kB")
    assert lines["warning"].startswith("not-durable")
    assert lines["writing patterns"].startswith("allowed")
    assert {lines[name] for name in ("sync", "io_uring", "libaio", "worker")} == {"usable"}


def test_a_device_shows_what_keeps_writes_off_it(make_loop, cleanup):
    device = make_loop()
    assert "only with --destroy-data" in info(device)["writing patterns"]
    mounts.system("mkfs.ext4", "-q", "-L", "pg\033[2J", device)
    lines = info(device)
    assert lines["holds"] == r'an ext4 filesystem labelled "pg\x1b[2J"'
    assert re.match("refused.*wipefs", lines["writing patterns"])
    cleanup.enter_context(mounts.mounted(device))
    assert re.match("refused.*in use", info(device)["writing patterns"])


def test_a_heap_is_told_from_any_other_file(tmp_path):
    heap = heap_file(tmp_path / "heap")
    lines = info(heap)
    assert (lines["pages"], lines["holes"]) == ("256 of 8 kB", "none")
    assert lines["writing patterns"].startswith("allowed")

    os.truncate(heap, 3 * MB)
    lines = info(heap)
    assert "size has changed" in lines["kind"] and lines["holes"].startswith("yes")
    assert lines["writing patterns"] == "refused"


def test_a_files_cached_share_is_shown_and_its_name_stays_text(tmp_path):
    file = foreign_file(tmp_path / "a\033]0;b\n")
    lines = lines_of(run("info", file))
    assert lines["path"].endswith(r"/a\x1b]0;b\x0a")
    assert lines["page cache"] == "holds 0.0% of it"
    file.read_bytes()
    assert lines_of(run("info", file))["page cache"] == "holds 100.0% of it"


def test_a_driver_that_is_not_usable_says_why(make_filesystem):
    calls = "%file,%desc,io_uring_setup"
    lines = info(make_filesystem("tmpfs"), calls=calls, inject="io_uring_setup:error=EPERM")
    assert re.match("not usable.*seccomp.*io_uring_disabled", lines["io_uring"])
    assert lines["libaio"] == "not usable: it needs direct I/O"
    assert lines["warning"].startswith("memory-fs")
