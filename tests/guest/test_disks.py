"""Each kind of disk is described as it is, is measured without a false warning, and is guarded."""

import os
import re

import pytest

from tests.guest.disks import SIZES, TWELVE
from tests.guest.machine import Guest
from tests.guest.reading import info, warnings
from tests.support.build import MB, SOURCE_ROOT

NVME = "QEMU NVMe Ctrl"
QEMU = "QEMU QEMU HARDDISK"
BACK, FUA = "write back", "write back, with FUA"

# model, serial, transport, link, rotational, sector, write cache
EXPECTED = {
    "NVME": (NVME, "NVME512", "nvme", "PCIe 2.5 GT/s x1", "no", "512 B", FUA),
    "NVME4K": (NVME, "NVME4096", "nvme", "unknown", "no", "4 kB", FUA),
    "MPATH": (NVME, "NVMEMPATH", "nvme", "unknown", "no", "512 B", FUA),
    "ZONED": (NVME, "NVMEZONED", "nvme", "unknown", "no", "4 kB", FUA),
    "HDD": (
        *("WDC WD40EFRX-68N32N0", "SATAHDD", "sata", "SATA 1.5 Gbps"),
        *("yes, 7200 rpm", "512 B", BACK),
    ),
    "SSD": ("Samsung SSD 870 EVO 1TB", "SATASSD", "sata", "SATA 1.5 Gbps", "no", "512 B", BACK),
    "HDDWT": (
        *("ST4000NM0035-1V4107", "SATAHDDWT", "sata", "SATA 1.5 Gbps"),
        *("yes, 7200 rpm", "512 B", "write through"),
    ),
    "VSCSI": (QEMU, "VSCSI", "virtio", "unknown", "yes", "512 B", BACK),
    "RAID": ("DELL PERC H730P Mini", "MEGARAID", "scsi", "unknown", "yes", "512 B", BACK),
    "SAS": (
        *("SEAGATE ST600MP0006", "SASHDD", "sas", "SAS 3.0 Gbps"),
        *("yes, 15000 rpm", "512 B", BACK),
    ),
    "VIRTIO": ("unknown", "VIRTIOBLK", "virtio", "unknown", "yes", "512 B", BACK),
    "USB": (QEMU, "unknown", "usb", "USB 5000 Mbps", "yes", "512 B", BACK),
}
WRITABLE = [disk for disk in TWELVE if disk != "ZONED"]


@pytest.mark.parametrize("disk", TWELVE)
def test_info_is_right(guest: Guest, disk: str) -> None:
    lines = info(guest, guest[disk])
    lines["rotational"] = lines["rotational"].removesuffix(", as reported")
    names = ("model", "serial", "transport", "link", "rotational", "sector", "write cache")
    assert tuple(lines[name] for name in names) == EXPECTED[disk]
    assert f"/dev/{lines['name']}" == guest[disk]
    assert float(lines["size"].removesuffix(" GB")) == pytest.approx(SIZES[disk] / 2**30, abs=0.05)
    assert lines["writing patterns"].startswith("only with" if disk in WRITABLE else "refused")
    assert lines["kernel"].startswith(f"{guest.kernel}.")
    assert "warning" not in lines
    assert guest.is_blank(disk)


def test_the_readmes_first_command_runs_and_only_reads(guest: Guest) -> None:
    readme = (SOURCE_ROOT / "README.md").read_text()
    options = re.findall(r"^\$ iobench (.*) /dev/\w+$", readme, re.M)[0]
    # A partition, so that the scan ends soon.
    guest.fill("HDD", os.urandom(6 * MB))
    guest.sh("printf 'label: dos\n,4M\n' | sfdisk -q $HDD")
    before = guest.received("HDD")
    result = guest.run(options, guest["HDD"] + "1")
    after = guest.received("HDD")
    assert warnings(result) == set()
    assert after["rd_bytes"] - before["rd_bytes"] >= sum(row.bytes for row in result.totals) > 0
    assert after["wr_bytes"] == before["wr_bytes"]


@pytest.mark.parametrize("disk", WRITABLE)
def test_a_healthy_disk_gets_no_warning_and_the_kernels_counts(guest: Guest, disk: str) -> None:
    result = guest.run("--pattern random,wal --direct --size 512kB --destroy-data", guest[disk])
    reads, wal = result.totals
    assert warnings(result) == set()
    assert (reads.dev_reads, reads.dev_read_bytes) == (reads.ops, reads.bytes)
    assert wal.dev_write_bytes == wal.bytes
    assert wal.wal_syncs > 0 and wal.dev_flushes == (0 if disk == "HDDWT" else wal.wal_syncs)
    assert not guest.is_blank(disk)


# What makes a disk someone's, and the words of the refusal.
USES = {
    "filesystem": ("SSD", "mkfs.ext4 -q $SSD 16M", "holds an ext4"),
    "mounted": ("NVME4K", "mkfs.ext4 -q $NVME4K 16M; mount -r $NVME4K /mnt", "in use"),
    "partitions": ("USB", "echo 'label: gpt' | sfdisk -q $USB", "partition table"),
    "mounted partition": (
        "MPATH",
        "echo ,16M | sfdisk -q $MPATH; mkfs.ext4 -q ${MPATH}p1; mount -r ${MPATH}p1 /mnt",
        "in use",
    ),
    "swap": ("VIRTIO", "mkswap $VIRTIO 4096; swapon $VIRTIO", "in use"),
    "array": ("SAS", "modprobe raid0; mdadm -Cq /dev/md0 -R -l0 -n2 $SAS $HDD", "in use"),
    "stopped array": (
        "SAS",
        "modprobe raid0; mdadm -Cq /dev/md0 -R -l0 -n2 $SAS $HDD; mdadm -Sq /dev/md0",
        "holds",
    ),
    "volume group": ("RAID", "lvm pvcreate -q $RAID", "holds"),
    "mapped": ("VSCSI", 'dmsetup create one-map --table "0 2048 linear $VSCSI 0"', "in use"),
    "zoned": ("ZONED", ":", "zoned"),
}


@pytest.mark.parametrize("use", USES)
def test_a_disk_in_use_or_with_data_is_refused(guest: Guest, use: str) -> None:
    disk, script, words = USES[use]
    guest.sh(f"{script}; sync")
    before = guest.received(disk)["wr_bytes"]
    refusal = guest.run("--pattern wal --size 1MB --destroy-data", guest[disk], status=2)
    assert words in refusal.stderr
    assert guest.received(disk)["wr_bytes"] == before


def test_a_read_only_disk_and_one_without_consent_are_not_written(guest: Guest) -> None:
    assert "--destroy-data" in guest.run("--pattern wal", guest["NVME"], status=2).stderr
    guest.afterwards("blockdev --setrw $NVME")
    guest.sh("blockdev --setro $NVME")
    assert "read-only" in guest.run("--pattern wal --destroy-data", guest["NVME"], status=2).stderr
    assert guest.is_blank("NVME")
