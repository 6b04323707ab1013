"""Limits of the host that need a kernel of our own: cgroups of version 2, and disk quotas."""

import re

from tests.guest.machine import Guest

TOP = "/sys/fs/cgroup"
GROUP = f"{TOP}/outer/inner"
JOIN = f"echo 0 > {GROUP}/cgroup.procs; "


def test_cgroup_2_limits_above_us_are_named_through_a_stack(guest: Guest) -> None:
    guest.afterwards(f"rmdir {GROUP} {TOP}/outer; umount {TOP}")
    guest.sh(
        f"""mount -t cgroup2 none {TOP}
        echo '+io +cpu' > {TOP}/cgroup.subtree_control
        mkdir -p {GROUP}
        echo "$(cat /sys/block/${{SSD##*/}}/dev) riops=20" > {TOP}/outer/io.max
        echo '150000 100000' > {TOP}/outer/cpu.max
        dmsetup create top --table "0 65536 linear $SSD 0"
        dmsetup mknodes"""
    )
    shown = guest.sh(JOIN + "iobench info /dev/mapper/top").stdout
    assert re.search(f"host-limit .*20 reads a second.*{TOP}/outer/io.max", shown)
    assert re.search("host-limit .*150% of a CPU", shown)
    assert "reads a second" not in guest.sh(JOIN + "iobench info $HDD").stdout

    result = guest.sh(JOIN + "iobench --pattern random --direct --time 2s /dev/mapper/top")
    assert "20 reads a second" in result.row.warning_notes


def test_a_quota_is_shown_and_fails_no_drive(guest: Guest) -> None:
    guest.afterwards("sed -i /^user:/d /etc/passwd")
    guest.sh(
        """echo user:x:1000:1000::/:/bin/sh >> /etc/passwd
        modprobe xfs
        truncate -s 320M /tmp/image
        mkfs.xfs -q /tmp/image
        mkdir /mnt/x
        mount -o uquota "$(losetup --find --show /tmp/image)" /mnt/x
        xfs_quota -x -c 'limit bhard=2m 1000' /mnt/x
        chmod 777 /mnt/x"""
    )
    shown = guest.sh("su user -c 'iobench info /mnt/x'").stdout
    assert re.search("host-limit .*quota of 2 MB for user 1000", shown)
    command = "iobench qualify --profile nvme --only random-read --size 4MB /mnt/x"
    overall = guest.sh(f"su user -c '{command}'", status=4).rows[-1]
    assert overall.verdict == "SKIPPED" and "quota of 2 MB" in overall.reason
