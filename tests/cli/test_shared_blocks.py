"""What lies under, over or beside a target and shares its blocks is guarded like the target."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support import mounts
from tests.support.build import MB
from tests.support.program import run
from tests.support.targets import SMALL, fingerprint, heap_file, with_mount

pytestmark = pytest.mark.root

DESTROY = f"--pattern wal --destroy-data {SMALL}"


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "image"
    path.touch()
    os.truncate(path, 64 * MB)
    return path


@pytest.fixture
def attach(cleanup):
    """Makes a loop device over a file or device. Sizes are in MB."""

    def make(backing, offset=0, limit=0):
        window = (f"--offset={offset * MB}", f"--sizelimit={limit * MB}")
        device = mounts.system("losetup", "--find", "--show", *window, backing).strip()
        cleanup.callback(subprocess.run, ["losetup", "--detach", device], check=False)
        return Path(device)

    return make


def claim(cleanup, device):
    cleanup.callback(os.close, os.open(device, os.O_RDONLY | os.O_EXCL))


def refused(device, *words):
    for dry_run in ("", "--dry-run"):
        message = run(f"{DESTROY} {dry_run}", device, status=2).stderr
        assert all(str(word) in message for word in words), message


def test_a_window_into_a_mounted_image(image, attach, make_filesystem):
    whole = attach(image)
    make_filesystem("ext4", whole, options="ro")
    before = fingerprint(image)
    refused(attach(image, offset=20), "in use", whole)
    refused(attach(whole, offset=20), "in use", whole)
    refused(attach(attach(image, offset=10), offset=10), "in use", whole)
    assert fingerprint(image) == before


@pytest.mark.parametrize("maker, signature", [("mkfs.ext4", "ext4"), ("mkswap", "swap")])
def test_a_window_into_an_idle_image(image, attach, maker, signature):
    mounts.system(maker, "-q", image)
    before = fingerprint(image)
    refused(attach(image, offset=20, limit=20), signature, image)
    assert fingerprint(image) == before


def test_a_size_limit_does_not_hide_a_table_at_the_end(image, attach):
    mounts.system("sfdisk", "--quiet", image, stdin="label: gpt\n,\n")
    with open(image, "r+b") as file:
        file.write(bytes(MB))
    refused(attach(image, limit=20), "gpt")


def test_a_blank_device_with_a_filesystem_over_part_of_it(make_loop, attach, cleanup):
    device = make_loop()
    upper = attach(device, offset=30)
    mounts.make_filesystem(upper)
    refused(device, "ext4", upper)
    folder = cleanup.enter_context(mounts.mounted(upper))
    refused(device, "in use", upper)
    for option, path in (("--wal-dir", folder), ("--csv", folder / "rows.csv")):
        assert "in use" in run(DESTROY, option, path, device, status=2).stderr


def test_windows_are_in_each_others_way_only_where_they_meet(image, attach, cleanup):
    first, second = attach(image, limit=20), attach(image, offset=20, limit=20)
    across = attach(image, offset=39, limit=20)
    assert len(run(DESTROY, first, second).totals) == 2
    assert "overlap" in run(DESTROY, second, attach(across), status=2).stderr
    claim(cleanup, across)
    refused(second, "in use", across)
    assert run(DESTROY, first).row.status == "ok"


def test_a_window_may_be_a_blank_partition_and_nothing_more(image, attach):
    mounts.system("sfdisk", "--quiet", image, stdin="label: gpt\n1MiB,20MiB\n21MiB,40MiB\n")
    mounts.system("mkfs.ext4", "-q", "-F", f"-Eoffset={21 * MB},nodiscard", image, "40M")
    before = image.read_bytes()
    refused(attach(image, offset=1, limit=21), "gpt")
    refused(attach(image, offset=30, limit=20), "ext4")
    assert run(DESTROY, attach(image, offset=1, limit=20)).row.status == "ok"
    after = image.read_bytes()
    assert (after[:MB], after[21 * MB:]) == (before[:MB], before[21 * MB:])


def test_a_partition_within_a_filesystem(make_loop):
    device = make_loop()
    [partition] = device.partition("label: dos\n20MiB,20MiB\n")
    device.write(bytes(512))  # the table is gone, and the kernel still has the partition
    mounts.make_filesystem(device)
    refused(partition, "ext4", device)


def test_a_window_into_a_file_that_cannot_be_examined(image, attach):
    window = attach(image, offset=20)
    image.unlink()
    refused(window, "could not be read")


def test_a_heap_that_a_loop_device_is_using(tmp_path, attach, cleanup):
    heap = heap_file(tmp_path / "heap")
    claim(cleanup, attach(heap, offset=1))
    before = fingerprint(heap)
    assert "in use" in run("--pattern ring", heap, status=2).stderr
    assert fingerprint(heap) == before


def as_drives(folder, drives):
    """A wrapper under which the sysfs folder of each loop device holds only these files."""
    wrapper = []
    for device, files in drives.items():
        real = Path("/sys/block", device.path.name)
        for name, text in {**files, **{n: (real / n).read_text() for n in ("dev", "size")}}.items():
            file = folder / real.name / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        wrapper += with_mount("--bind", folder / real.name, real)
    return wrapper


SAS = {"device/wwid": "naa.5000c500aabbccdd", "device/serial": "Z1"}


@pytest.mark.parametrize(
    "first, second, same",
    [
        (SAS, SAS, True),
        ({"wwid": "eui.0025385b"}, {"wwid": "eui.0025385b"}, True),
        ({"serial": "vol-1"}, {"serial": "vol-1"}, True),
        (SAS, {**SAS, "device/serial": "Z2"}, False),
        (SAS, {**SAS, "device/wwid": "naa.5000c500aabbccde"}, False),
    ],
)
def test_both_ports_of_a_drive_are_one(make_loop, tmp_path, cleanup, first, second, same):
    one, other = make_loop(20 * MB), make_loop(20 * MB)
    options = {"wrapper": as_drives(tmp_path, {one: first, other: second}), "status": 2 * same}
    assert ("two ports" in run(DESTROY, one, other, **options).stderr) == same
    claim(cleanup, other)
    assert ("in use" in run(DESTROY, one, **options).stderr) == same


def test_a_host_aware_drive_is_writable(make_loop, tmp_path):
    device = make_loop()
    wrapper = as_drives(tmp_path, {device: {"queue/zoned": "host-aware\n"}})
    assert run(DESTROY, device, wrapper=wrapper).row.status == "ok"
