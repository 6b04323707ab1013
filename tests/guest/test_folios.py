"""On XFS before Linux 6.6, a change to one page writes all the folio that read-ahead put it in."""

import re

from tests.guest.machine import Guest
from tests.support.build import MB


def received_bytes(guest: Guest, arguments: str) -> int:
    guest.sh("sync")
    before = guest.received("VIRTIO")["wr_bytes"]
    guest.run(arguments, "/mnt/heap")
    guest.sh("sync")
    return guest.received("VIRTIO")["wr_bytes"] - before


def test_the_brake_and_the_total_count_whole_folios(guest: Guest) -> None:
    guest.sh("modprobe xfs; mkfs.xfs -q -K $VIRTIO; mount $VIRTIO /mnt")
    guest.run("prepare --size 32MB /mnt/heap")
    for work in ("forward --write 10", "ring --dirty 10 --unlogged"):
        arguments = f"--pattern {work} --time 0"
        planned = re.search(r"most (\d+)", guest.run(f"{arguments} --dry-run /mnt/heap").stdout)
        assert planned and 3 * MB < received_bytes(guest, arguments) <= int(planned[1])
        assert 0 < received_bytes(guest, f"{arguments} --max-write 2MB") <= 2 * MB
