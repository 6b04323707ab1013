"""Loop devices that the kernel takes back by itself when their last user ends. Needs root."""

import errno
import fcntl
import hashlib
import os
import stat
import struct
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from tests.support.build import MB, SCRATCH_ROOT
from tests.support.mounts import system
from tests.support.program import give_to_ordinary_user

LOOP_CTL_GET_FREE = 0x4C82
LOOP_CONFIGURE = 0x4C0A
LO_FLAGS_READ_ONLY = 1
LO_FLAGS_AUTOCLEAR = 4
LO_FLAGS_PARTSCAN = 8
LOOP_CONFIG = struct.Struct("=II52xI240x")  # struct loop_config: fd, block_size, info.lo_flags

# These outlive a device's last user, so each new one starts by resetting them.
QUEUE_DEFAULTS = {
    "scheduler": "none",
    "read_ahead_kb": "128",
    "nomerges": "0",
    "iostats": "1",
    "rotational": "0",
}

Device = TypeVar("Device", bound="BlockDevice")


def attach_free_device(config: bytes) -> tuple[Path, int]:
    with open("/dev/loop-control", "rb") as control:
        for _ in range(1000):
            path = Path(f"/dev/loop{fcntl.ioctl(control, LOOP_CTL_GET_FREE)}")
            try:
                with open(path, "r+b", buffering=0) as device:
                    fcntl.ioctl(device, LOOP_CONFIGURE, config)
                    return path, os.open(path, os.O_RDONLY)
            except OSError as error:
                if error.errno not in (errno.EBUSY, errno.ENXIO):  # another process was quicker
                    raise
    raise TimeoutError("no loop device stayed free long enough")


class BlockDevice:
    """A loop device over an open file. It stands for its path in commands and in open()."""

    def __init__(self, backing_fd: int, sector_bytes: int = 512, read_only: bool = False) -> None:
        flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_PARTSCAN | (LO_FLAGS_READ_ONLY if read_only else 0)
        self.path, self._fd = attach_free_device(LOOP_CONFIG.pack(backing_fd, sector_bytes, flags))
        self._cleanup = ExitStack()
        self._cleanup.callback(os.close, self._fd)
        self.size = os.lseek(self._fd, 0, os.SEEK_END)
        for name, value in QUEUE_DEFAULTS.items():
            self.set_queue(name, value)

    def __str__(self) -> str:
        return str(self.path)

    def __fspath__(self) -> str:
        return str(self.path)

    def __enter__(self: Device) -> Device:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def set_queue(self, name: str, value: object) -> None:
        """Changes one of the QUEUE_DEFAULTS in sysfs."""
        if name not in QUEUE_DEFAULTS:
            raise ValueError(f"{name} would stay changed for the device's next user")
        path = Path("/sys/block", self.path.name, "queue", name)
        # A write freezes the queue, which takes tens of milliseconds.
        current = path.read_text().strip()
        if current != str(value) and f"[{value}]" not in current:
            path.write_text(str(value))

    def drop_cache(self) -> None:
        """Syncs the device and empties its page cache, which lasts while we hold it open."""
        os.fsync(self._fd)
        os.posix_fadvise(self._fd, 0, 0, os.POSIX_FADV_DONTNEED)

    def write(self, data: bytes, offset: int = 0) -> None:
        """Writes durably and leaves nothing in the cache."""
        with open(self.path, "r+b") as device:
            device.seek(offset)
            device.write(data)
        self.drop_cache()

    def fill(self, length: int | None = None) -> None:
        """Puts random bytes at the start of the device, or on all of it."""
        self.write(os.urandom(self.size if length is None else length))

    def digest(self) -> str:
        """A hash of every byte, to show that nothing changed."""
        digest = hashlib.sha256()
        for offset in range(0, self.size, MB):
            digest.update(os.pread(self._fd, MB, offset))
        self.drop_cache()
        return digest.hexdigest()

    def partition(self, script: str = "label: gpt\n,\n") -> list[Path]:
        """Writes a partition table from an sfdisk script and returns the partitions."""
        system("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", self, stdin=script)
        system("partx", "--update", self)
        found = Path("/sys/block", self.path.name).glob(f"{self.path.name}p*")
        return sorted(Path("/dev", partition.name) for partition in found)

    def node_for_ordinary_user(self, folder: Path, mode: int = 0o400) -> Path:
        """A second name for the device, so that the permissions in /dev stay as they are."""
        node = folder / self.path.name
        os.mknod(node, stat.S_IFBLK | mode, os.fstat(self._fd).st_rdev)
        return give_to_ordinary_user(node)


class LoopDevice(BlockDevice):
    """A plain, blank device over a nameless sparse file."""

    def __init__(self, size: int = 64 * MB, sector_bytes: int = 512, read_only: bool = False):
        with tempfile.TemporaryFile(dir=SCRATCH_ROOT) as image:
            image.truncate(size)
            super().__init__(image.fileno(), sector_bytes, read_only)
