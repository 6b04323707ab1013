"""A QEMU guest that runs shell commands. Software emulation, no network, and no root needed."""

import base64
import json
import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.guest.disks import CONTROLLERS, DISKS, SIZES
from tests.support.build import IOBENCH
from tests.support.program import Result, scratch_folder, split_arguments

# Only a hang takes this long, however busy the host is.
PATIENCE_S = 600

KERNEL_ARGUMENTS = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests iobench-guest"


class Channel:
    """Lines of text to and from QEMU, which inherits the far end."""

    def __init__(self) -> None:
        self.near, self.far = socket.socketpair()
        self.near.settimeout(PATIENCE_S)
        self.lines = self.near.makefile("rb")

    def send(self, line: str) -> None:
        self.near.sendall(line.encode() + b"\n")

    def receive(self) -> bytes:
        line = self.lines.readline()
        if not line:
            raise ConnectionError("QEMU has ended")
        return line

    def close(self) -> None:
        self.lines.close()
        self.near.close()
        self.far.close()


def disk_arguments(folder: Path) -> Iterator[str]:
    for controller in CONTROLLERS:
        yield from ("-device", controller)
    for name, ports in DISKS.items():
        with open(folder / name, "wb") as image:
            image.truncate(SIZES[name])
        for number, port in enumerate(ports):
            drive = f"{name}{number}"
            file = f"file={folder / name},format=raw,cache=unsafe,file.locking=off"
            yield from ("-drive", f"{file},if=none,id={drive}")
            yield from ("-device", f"{port},drive={drive},id={drive}")


class Guest:
    """Disks go by their names in disks.py. guest["SSD"] is the node, and $SSD in a script."""

    def __init__(self, kernel: str, host_cpu: int) -> None:
        self.kernel = kernel
        self.host_cpu = host_cpu
        self.running = False
        self.nodes: dict[str, list[str]] = {}
        self._resources = ExitStack()
        self._undo = ExitStack()

    def __getitem__(self, disk: str) -> str:
        return self.nodes[disk][0]

    def boot(self) -> None:
        self._folder = folder = self._resources.enter_context(scratch_folder())
        self._shell, self._monitor = Channel(), Channel()
        self._resources.callback(self._shell.close)
        self._resources.callback(self._monitor.close)
        make_image = Path(__file__).with_name("make-image")
        subprocess.run([make_image, self.kernel, folder, IOBENCH], check=True)

        ends = [self._shell.far, self._monitor.far]
        command = [
            # With its threads on two processors, QEMU's NVMe drive now and then misses a doorbell.
            *("taskset", "--cpu-list", str(self.host_cpu)),
            *"setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg -machine q35 -cpu max".split(),
            *"-smp 1 -m 1024 -nodefaults -nic none -display none -no-reboot".split(),
            *("-kernel", f"{folder}/vmlinuz", "-initrd", f"{folder}/initrd"),
            *("-append", KERNEL_ARGUMENTS, "-serial", f"file:{folder}/console"),
            *("-chardev", f"socket,id=shell,fd={ends[0].fileno()}"),
            *("-chardev", f"socket,id=monitor,fd={ends[1].fileno()}"),
            *"-device virtio-serial-pci -device virtserialport,chardev=shell".split(),
            *"-mon monitor,mode=control".split(),
            *disk_arguments(folder),
        ]
        qemu = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=[end.fileno() for end in ends]
        )
        self._resources.enter_context(qemu)
        self._resources.callback(qemu.kill)
        for end in ends:
            end.close()
        self.running = True
        self._receive()
        self.monitor("qmp_capabilities")
        self.find_disks()

    def stop(self) -> None:
        self.running = False
        self._undo.pop_all()
        self._resources.close()

    def _receive(self) -> bytes:
        try:
            return self._shell.receive()
        except OSError as error:
            console = self._folder / "console"
            log = console.read_text(errors="replace")[-3000:] if console.exists() else ""
            self.stop()
            raise AssertionError(f"the guest does not answer; its console ends:\n{log}") from error

    def sh(self, script: str, status: int | None = 0) -> Result:
        """Runs a script as root in /tmp, under `set -e`. `status=None` accepts any."""
        names = "".join(f"{name}={nodes[0]} " for name, nodes in self.nodes.items())
        self._shell.send(
            f"(set -e; {names}\neval {shlex.quote(script)}) </dev/null >/run/out 2>/run/err\n"
            "echo $?; for f in /run/out /run/err; do [ -s $f ] && base64 -w0 $f; echo; done"
        )
        code = int(self._receive())
        stdout, stderr = (
            base64.b64decode(self._receive()).decode(errors="surrogateescape") for _ in range(2)
        )
        if status is not None and code != status:
            problem = f"exited with {code}, not {status}"
            raise AssertionError(f"{script}\n{problem}\n{stderr}\n{stdout[-3000:]}")
        return Result(code, stdout, stderr)

    def run(self, *arguments: object, status: int | None = 0) -> Result:
        """Runs iobench, like tests.support.program.run."""
        return self.sh(shlex.join(["iobench", *split_arguments(arguments)]), status)

    def monitor(self, command: str, **arguments: object) -> Any:
        """Sends a command to QEMU itself."""
        self._monitor.send(json.dumps({"execute": command, "arguments": arguments}))
        while True:
            answer = json.loads(self._monitor.receive())
            if "error" in answer:
                raise AssertionError(f"{command}: {answer['error']}")
            if "return" in answer:
                return answer["return"]

    def find_disks(self) -> None:
        """Waits for every disk. The kernel's names vary from boot to boot."""
        deadline = time.monotonic() + PATIENCE_S
        script = 'cd /sys/block; for d in *; do [ -b /dev/$d ] || continue; read n <$d/size; '
        while True:
            lines = self.sh(script + 'echo "/dev/$d $n"; done', status=None).stdout.splitlines()
            found = [(node, 512 * int(sectors)) for node, sectors in map(str.split, lines)]
            nodes = {name: [node for node, n in found if n == SIZES[name]] for name in DISKS}
            missing = [name for name in DISKS if len(nodes[name]) != len(DISKS[name])]
            if not missing:
                self.nodes = nodes
                return
            if time.monotonic() > deadline:
                raise AssertionError(f"the guest has no {missing}")
            time.sleep(0.2)

    def sysfs(self, disk: str) -> str:
        return f"/sys/block/{Path(self[disk]).name}"

    def image(self, disk: str) -> Path:
        """The host's file behind a disk, to fill before a run or to examine after it."""
        return self._folder / disk

    def fill(self, disk: str, data: bytes, offset: int = 0) -> None:
        with open(self.image(disk), "r+b") as image:
            image.seek(offset)
            image.write(data)

    def is_blank(self, disk: str) -> bool:
        """Whether nothing at all has been written to it."""
        return self.image(disk).stat().st_blocks == 0

    def received(self, disk: str) -> dict[str, int]:
        """QEMU's counts since the boot: rd_bytes, wr_bytes, rd_operations and more."""
        drives = self.monitor("query-blockstats")
        return next(dict(drive["stats"]) for drive in drives if drive["device"] == f"{disk}0")

    def throttle(self, disk: str, reads_per_s: int) -> None:
        """Stands in for a slow medium, until the test ends."""

        def limit(rate: int) -> None:
            others = dict.fromkeys(("bps", "bps_rd", "bps_wr", "iops", "iops_wr"), 0)
            self.monitor("block_set_io_throttle", device=f"{disk}0", iops_rd=rate, **others)

        limit(reads_per_s)
        self._undo.callback(limit, 0)

    def set_critical_warning(self, disk: str, bits: int) -> None:
        """Changes an NVMe drive's health log, until the test ends."""
        where = {"path": f"/machine/peripheral/{disk}0", "property": "smart_critical_warning"}
        self.monitor("qom-set", **where, value=bits)
        self._undo.callback(self.monitor, "qom-set", **where, value=0)

    def afterwards(self, script: str) -> None:
        """Runs a script when the test has ended and its stacks are down."""
        self._undo.callback(self.sh, script)

    def set(self, path: str, value: object) -> None:
        """Changes a file of /sys or /proc, until the test ends."""
        before = self.sh(f"cat {path}; echo {shlex.quote(str(value))} >{path}").stdout
        self.afterwards(f"echo {shlex.quote(before.strip())} >{path}")

    def reset(self) -> None:
        """Ends what a test started, takes down its mounts and stacks, and blanks the disks."""
        self.sh("exec tidy")
        self._undo.close()
        self.find_disks()
        for name in DISKS:
            if not self.is_blank(name):
                nodes = " ".join(self.nodes[name])
                self.sh(f"blockdev --flushbufs {nodes}")
                os.truncate(self.image(name), 0)
                os.truncate(self.image(name), SIZES[name])
                self.sh(f"blockdev --rereadpt {nodes}")
