"""Partitions, arrays, volumes and overridden queues are named for what they are."""

import os
import time
from pathlib import Path

import pytest

from tests.guest.machine import PATIENCE_S, Guest
from tests.guest.reading import info, warnings
from tests.support.build import MB

SYNCS = "--pattern wal --direct --size 256kB --destroy-data"
READS = "--pattern random --direct --size 256kB"

MIRROR = "modprobe raid1; mdadm -Cq /dev/md0 -R -l1 -n2 --bitmap=none"
LINEAR = "dmsetup create one-map --table '0 131072 linear '{}' 0'"
MAPPED = "/dev/mapper/one-map"


def test_partitions_of_a_multipath_drive_are_counted_by_its_paths(guest: Guest) -> None:
    guest.sh(
        "printf ',32M\n,128M\n' | sfdisk -q $MPATH\n"
        "mkfs.ext4 -q -E lazy_itable_init=0 ${MPATH}p2; mount ${MPATH}p2 /mnt"
    )
    partition = guest["MPATH"] + "p1"
    reads = guest.run(READS, "--destroy-data", partition)
    assert warnings(reads) == set() and reads.row.dev_read_bytes == reads.row.bytes
    # The WAL's partition has the same counters, and its writes are no stranger's.
    ring = "--pattern ring --direct --size 6MB --ring 1MB --destroy-data --wal-dir /mnt"
    assert warnings(guest.run(ring, partition)) == set()


HEALTHY = {
    "mirror": (f"{MIRROR} --assume-clean $HDD $SAS", "/dev/md0"),
    "stripe": ("modprobe raid0; mdadm -Cq /dev/md0 -R -l0 -n2 $NVME $MPATH", "/dev/md0"),
    "encrypted": (
        "modprobe -a dm_crypt ecb xts || :; dmsetup create one-map --table "
        f'"0 131072 crypt aes-xts-plain64 {bytes(range(32)).hex()} 0 $NVME4K 0"',
        MAPPED,
    ),
    "snapshot's origin": (
        "modprobe dm_snapshot; lvm vgcreate -qq vg $VIRTIO; lvm lvcreate -qq -L 64M -n data vg\n"
        "lvm lvcreate -qq -s -L 64M vg/data",
        "/dev/vg/data",
    ),
    "btrfs": ("modprobe btrfs; mkfs.btrfs -q -K $SSD; mount $SSD /mnt", "/mnt"),
}


@pytest.mark.parametrize("stack", HEALTHY)
def test_a_healthy_stack_gets_no_false_warning(guest: Guest, stack: str) -> None:
    script, target = HEALTHY[stack]
    guest.sh(script)
    consent = "--destroy-data" if target.startswith("/dev") else ""
    result = guest.run(f"--pattern random,wal --direct --size 256kB {consent}", target)
    assert warnings(result) == ({"copy-on-write"} if stack == "btrfs" else set())
    assert "warning" not in info(guest, target)


def test_a_thin_pools_zeroing_is_no_other_user(guest: Guest) -> None:
    guest.sh(
        "modprobe dm_thin_pool; lvm vgcreate -qq vg $NVME\n"
        "lvm lvcreate -qq -L 256M -c 4M -Zy -T vg/pool -V 128M -n thin\n"
        "mkfs.ext4 -q -E lazy_itable_init=0,nodiscard /dev/vg/thin; mount /dev/vg/thin /mnt"
    )
    result = guest.run("--pattern wal --wal-init append --batch 64 --size 12MB /mnt")
    assert warnings(result) == set()
    assert info(guest, "/mnt")["thin"].startswith("yes")


def assert_flushes_are_dropped(guest: Guest, target: str, layer: str) -> None:
    result = guest.run(SYNCS, target)
    assert result.row.wal_syncs > 0 and warnings(result) == {"not-durable"}
    assert f"queue/write_cache of {layer} says write through" in result.stderr
    assert result.row.write_cache == "write back"


@pytest.mark.parametrize("disk", ["SSD", "NVME", "MPATH", "VIRTIO", "USB"])
def test_a_cache_that_the_kernel_never_flushes_is_not_durable(guest: Guest, disk: str) -> None:
    guest.set(f"{guest.sysfs(disk)}/queue/write_cache", "write through")
    assert_flushes_are_dropped(guest, guest[disk], Path(guest[disk]).name)


def test_so_is_one_that_the_driver_was_told_to_forget(guest: Guest) -> None:
    mode = f"{guest.sysfs('SAS')}/device/scsi_disk/*/cache_type"
    guest.afterwards(f"echo 'write back' | tee {mode}")
    guest.sh(f"echo 'temporary write through' | tee {mode}")
    assert_flushes_are_dropped(guest, guest["SAS"], Path(guest["SAS"]).name)

    guest.sh(f"echo 'write through' | tee {mode}")  # this one reaches the drive
    assert warnings(guest.run(SYNCS, guest["SAS"])) == set()


def test_an_nvme_cache_that_is_switched_off_needs_no_flush(guest: Guest) -> None:
    guest.afterwards("nvme set-feature ${NVME%n1} -f 6 -v 1")
    guest.sh("nvme set-feature ${NVME%n1} -f 6 -v 0")
    guest.set(f"{guest.sysfs('NVME')}/queue/write_cache", "write through")
    lines = info(guest, guest["NVME"])
    assert lines["write cache"].startswith("write through") and "warning" not in lines


def test_flushes_are_followed_through_md_and_dm(guest: Guest) -> None:
    guest.sh(f"{MIRROR} --assume-clean $HDD $SSD; {LINEAR.format('/dev/md0')}")
    guest.sh("echo 'write through' >/sys/block/dm-0/queue/write_cache")
    assert_flushes_are_dropped(guest, MAPPED, "dm-0")

    guest.sh("echo 'write back' >/sys/block/dm-0/queue/write_cache")
    guest.set(f"{guest.sysfs('SSD')}/queue/write_cache", "write through")
    assert f"of {Path(guest['SSD']).name} says" in info(guest, MAPPED)["warning"]
    options = "qualify --profile sata-ssd --only wal-sync --size 1MB --time 0.1s --destroy-data"
    result = guest.run(options, MAPPED, status=None)
    (overall,) = (row for row in result.rows if row["check"] == "overall")
    assert result.status in (1, 4) and overall.verdict != "PASS"
    assert all("not-durable" in row.warning_codes for row in result.totals if row.wal_syncs)


def test_an_array_of_write_through_disks_has_no_write_cache(guest: Guest) -> None:
    guest.sh(f"{MIRROR} --assume-clean $HDDWT $RAIDWT")
    lines = info(guest, "/dev/md0")
    assert lines["write cache"] == "write through" and "warning" not in lines


def test_an_array_that_resyncs_or_lacks_a_member_is_rebuilding(guest: Guest) -> None:
    guest.sh("modprobe raid1")
    # At this speed it never ends.
    guest.set("/proc/sys/dev/raid/speed_limit_min", 1)
    guest.set("/proc/sys/dev/raid/speed_limit_max", 1)
    guest.sh(f"{MIRROR} $HDD $SAS; {LINEAR.format('/dev/md0')}")
    assert info(guest, MAPPED)["warning"] == "rebuilding: md0 is resyncing"
    assert "rebuilding" in warnings(guest.run(READS, MAPPED))

    guest.sh("dmsetup remove one-map; mdadm -Sq /dev/md0; wipefs -qa $HDD $SAS")
    guest.sh(f"{MIRROR} --assume-clean $HDD $SAS; mdadm -q /dev/md0 --fail $SAS")
    assert info(guest, "/dev/md0")["warning"] == "rebuilding: md0 is degraded"

    guest.sh(
        "modprobe dm_raid; lvm vgcreate -qq vg $NVME $SSD\n"
        "lvm lvcreate -qq -Zn -Wn --type raid1 -L 1G -n data vg"
    )
    assert info(guest, "/dev/vg/data")["warning"] == "rebuilding: vg-data is resyncing"


@pytest.mark.parametrize("layer", ["disk", "array"])
def test_counters_that_are_switched_off_are_named(guest: Guest, layer: str) -> None:
    if layer == "disk":
        target = guest["SSD"]
        guest.set(f"{guest.sysfs('SSD')}/queue/iostats", 0)
        assert info(guest, target)["warning"].startswith("no-counters")
    else:
        target = "/dev/md0"
        guest.sh(f"{MIRROR} --assume-clean $HDD $SSD; echo 0 >/sys/block/md0/queue/iostats")
    result = guest.run("--pattern forward --size 1MB --destroy-data", target)
    assert warnings(result) == {"no-counters"} and result.row.dev_read_bytes is None


def test_a_slow_drive_that_says_it_does_not_rotate_keeps_its_class(guest: Guest) -> None:
    guest.fill("SASSSD", os.urandom(MB))
    guest.throttle("SASSSD", reads_per_s=150)
    options = "qualify --reads-only --only random-read --size 1MB --time 0.3s"
    result = guest.run(options, guest["SASSSD"], status=None)
    assert {row.profile for row in result.rows} == {"sata-ssd"} and result.status in (1, 4)


def test_a_wal_on_large_blocks_reads_nothing_while_it_is_timed(guest: Guest) -> None:
    block = 4096 if guest.kernel == "6.1" else 65536  # larger than a page only since 6.12
    guest.sh(f"modprobe xfs; mkfs.xfs -q -K -b size={block} $VIRTIO; mount $VIRTIO /mnt")
    result = guest.run("--pattern wal --size 512kB /mnt")
    assert warnings(result) == set() and result.row.dev_read_bytes == 0


@pytest.mark.parametrize("disk", ["VSCSI", "NVME"])
def test_a_disk_that_is_pulled_is_said_to_be_gone(guest: Guest, disk: str) -> None:
    if disk == "NVME":
        switch = f"{guest.sysfs(disk)}/device/device/remove"
        guest.afterwards("echo 1 >/sys/bus/pci/rescan")
    else:
        switch = f"{guest.sysfs(disk)}/device/delete"
        host = guest.sh(f"ls {guest.sysfs(disk)}/device/../../scsi_host").stdout.strip()
        guest.afterwards(f"echo - - - >/sys/class/scsi_host/{host}/scan")
    before = guest.received(disk)["rd_operations"]
    endless = "--pattern random --direct --size 1GB --time 1h --think 1ms"
    guest.sh(f"mkfifo ended; (iobench {endless} ${disk} >log 2>&1 || echo $? >ended) &")

    deadline = time.monotonic() + PATIENCE_S
    while guest.received(disk)["rd_operations"] < before + 100:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    status, log = guest.sh(f"echo 1 >{switch}; cat ended log").stdout.split("\n", 1)
    assert status == "3" and "the device is gone" in log
