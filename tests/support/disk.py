"""The test disk: a real block device whose every request a test can see, delay, fail or lose.

It is a loop device over tests/fixtures/test_disk, and serves one request at a time, in the order
in which the kernel issued them. Its figures are emulated. Needs root.
"""

import os
import struct
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from tests.support.build import KB, MB, SCRATCH_ROOT, built_fixture
from tests.support.loop import BlockDevice
from tests.support.mounts import enter_private_mounts, system

Operation = Literal["read", "write", "flush"]
OPERATIONS: tuple[Operation, ...] = ("read", "write", "flush")
BLOCK = 4 * KB
RECORD_ENTRY = struct.Struct("=QQIIII")  # struct record_entry in disk.c


@dataclass(frozen=True)
class Speed:
    """What requests cost. Zero is no limit."""

    request_ms: float = 0  # every read and write
    seek_ms: float = 0  # a read or write that does not start where the last one ended
    mb_per_s: float = 0  # 10^6 bytes
    flush_ms: float = 0
    stall_every_flushes: int = 0  # every Nth flush takes stall_ms longer
    stall_ms: float = 0


UNLIMITED = Speed()
ROTATING = Speed(seek_ms=5.6, mb_per_s=100, flush_ms=11)


@dataclass(frozen=True)
class Request:
    """One request after the kernel's merging. FUSE splits those of about 1 MB and more."""

    operation: Operation
    offset: int
    length: int
    succeeded: bool
    arrival_s: float  # on the clock of time.monotonic()
    heads: dict[int, bytes]  # of a write: the first bytes of each 4 kB block, by disk offset


def parse_record(data: bytes) -> Iterator[Request]:
    position = 0
    while position + RECORD_ENTRY.size <= len(data):
        entry = RECORD_ENTRY.unpack_from(data, position)
        arrival_ns, offset, length, operation, succeeded, head_bytes = entry
        position += RECORD_ENTRY.size
        heads = {}
        if head_bytes:
            for block in range(offset + -offset % BLOCK, offset + length, BLOCK):
                end = position + min(head_bytes, offset + length - block)
                heads[block], position = data[position:end], end
        if position > len(data):
            return  # the disk is in use, and has not written the rest of this entry yet
        arrival_s = arrival_ns / 1e9
        yield Request(OPERATIONS[operation], offset, length, bool(succeeded), arrival_s, heads)


def memory_file(name: str) -> BinaryIO:
    return open(os.memfd_create(name), "r+b", buffering=0)


def path_of(file: BinaryIO) -> Path:
    return Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")


class TestDisk(BlockDevice):
    """A blank disk. It is sparse and kept in memory, so only what is written takes room."""

    __test__ = False  # pytest would take the name for a test's

    def __init__(
        self,
        size: int = 256 * MB,
        speed: Speed = UNLIMITED,
        sector_bytes: int = 512,
        head_bytes: int = 64,
    ) -> None:
        """`head_bytes`, up to 4096, is how much of each written block the record keeps."""
        enter_private_mounts()
        self._lock = threading.Lock()
        self._record_start = 0
        with ExitStack() as stack:
            self._image = stack.enter_context(memory_file("image"))
            self._image.truncate(size)
            self._record = stack.enter_context(memory_file("record"))
            with tempfile.NamedTemporaryFile(prefix="test-disk-", dir=SCRATCH_ROOT) as mount_file:
                self._start_server(stack, mount_file.name)
                self._set(head_bytes=min(head_bytes, BLOCK))
                try:
                    with open(mount_file.name, "r+b", buffering=0) as backing:
                        super().__init__(backing.fileno(), sector_bytes)
                finally:
                    # The loop device keeps the filesystem alive, and nothing is left to unmount.
                    system("umount", "--lazy", "--no-canonicalize", mount_file.name)
            stack.push(self._cleanup)
            self._cleanup = stack.pop_all()
        self.set_speed(speed)
        self.clear()

    def _start_server(self, stack: ExitStack, mount_file: str) -> None:
        files = [path_of(self._image), path_of(self._record)]
        server = subprocess.Popen(
            [built_fixture("test_disk"), mount_file, *files],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # Ctrl-C must leave it serving while we clean up
        )
        self._server = stack.enter_context(server)

    def _send(self, line: str) -> None:
        assert self._server.stdin and self._server.stdout
        with self._lock:
            self._server.stdin.write(f"{line}\n".encode())
            if self._server.stdout.readline() != b"ok\n":
                raise BrokenPipeError("the test disk has stopped")

    def _set(self, **settings: float) -> None:
        for name, value in settings.items():
            self._send(f"{name} {round(value)}")

    def close(self) -> None:
        # Closing writes out the device's dirty pages, which need not take long.
        with suppress(BrokenPipeError, ValueError):
            self._set(request_ns=0, seek_ns=0, bytes_per_s=0, flush_ns=0, stall_ns=0)
        super().close()

    def set_speed(self, speed: Speed) -> None:
        """Takes effect at once. The disk reports itself as rotational if it seeks."""
        self.set_queue("rotational", int(speed.seek_ms > 0))
        self._set(
            request_ns=speed.request_ms * 1e6,
            seek_ns=speed.seek_ms * 1e6,
            bytes_per_s=speed.mb_per_s * 1e6,
            flush_ns=speed.flush_ms * 1e6,
            stall_every_flushes=speed.stall_every_flushes,
            stall_ns=speed.stall_ms * 1e6,
            slower_pct=0,
        )

    def slow_down(self, factor: float = 2, after_s: float = 0) -> None:
        """Makes every delay `factor` times as long, now or from a timer."""
        change = {"slower_pct": (factor - 1) * 100}
        if after_s == 0:
            self._set(**change)
            return
        timer = threading.Timer(after_s, self._set, kwargs=change)
        self._cleanup.callback(timer.join)
        self._cleanup.callback(timer.cancel)
        timer.start()

    def requests(self, *operations: Operation) -> list[Request]:
        """The requests since clear(), in order: all of them, or those of some operations."""
        self._send("")
        self._record.seek(self._record_start)
        everything = parse_record(self._record.read())
        return [one for one in everything if not operations or one.operation in operations]

    def clear(self) -> None:
        """Starts the record afresh. The disk must be idle."""
        self._send("")
        self._record_start = self._record.seek(0, os.SEEK_END)

    def fail(self, *operations: Operation, nth: int = 1, forever: bool = False) -> None:
        """Gives EIO to the Nth request from now of those operations (or any), or to all from it.

        The kernel repeats a failed read-ahead, so a buffered reader may never see one failure.
        """
        mask = sum(1 << OPERATIONS.index(operation) for operation in operations or OPERATIONS)
        self._set(fail_operations=mask, fail_forever=forever, fail_countdown=nth)

    def spoil(self, offset: int, length: int = 512) -> None:
        """Gives EIO to every read and write that touches this range."""
        self._set(bad_offset=offset, bad_length=length)

    def cut_power(self, nth: int = 0, spare_below: int = 0, after_flushes: int = 0) -> None:
        """Drops all unflushed writes and fails all requests: now, or in place of the Nth from now.

        Unflushed bytes before `spare_below` survive, as if the disk had chosen to write them first.
        The count to N begins once `after_flushes` flushes have gone by.
        """
        self._set(cut_spares_below=spare_below, cut_after_flushes=after_flushes)
        self._set(**({"cut_countdown": nth} if nth else {"power_off": 1}))

    def repair(self) -> None:
        """Restores the power and ends all failures."""
        self._set(fail_countdown=0, bad_length=0, cut_countdown=0, power_off=0)

    @property
    def image(self) -> Path:
        """The disk's content as a file, past every delay, failure, cache and the record."""
        return path_of(self._image)

    def read_image(self, offset: int, length: int) -> bytes:
        """What the disk holds. After a power cut, that is what was durable."""
        return os.pread(self._image.fileno(), length, offset)
