"""--poll on the kernel's NVMe driver, with and without poll queues."""

from tests.guest.machine import Guest

MIX = "--pattern random --write 30 --prefetch 8 --size 2MB --poll --destroy-data"


def give_poll_queues(guest: Guest, count: int) -> None:
    guest.sh(
        f"""echo {count} > /sys/module/nvme/parameters/poll_queues
        echo 1 > /sys/block/${{NVME#/dev/}}/device/reset_controller"""
    )


def interrupts(guest: Guest) -> int:
    lines = guest.sh("grep nvme /proc/interrupts").stdout.splitlines()
    return sum(int(line.split()[1]) for line in lines)


def test_poll_runs_only_where_there_are_poll_queues(guest: Guest) -> None:
    before = interrupts(guest)
    rows = guest.run(f"{MIX} --rate 0,2000 --repeat 4", guest["NVME"]).totals
    assert [(row.ops, row.poll) for row in rows] == [(256, "on")] * 8
    assert interrupts(guest) - before < 256
    guest.run("--pattern forward --size 2MB --verify", guest["NVME"])

    assert "no poll queues" in guest.run(MIX, guest["SSD"], status=2).stderr
    try:
        give_poll_queues(guest, 0)
        assert "poll_queues=1" in guest.run(MIX, guest["NVME"], status=2).stderr
    finally:
        give_poll_queues(guest, 1)
