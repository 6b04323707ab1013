"""Filesystems for tests, mounted where only this process and its children see them. Needs root."""

import ctypes
import functools
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support.program import scratch_folder

CLONE_NEWNS = 0x20000

# No discards and no background initialisation: the device sees only the test's own I/O.
MKFS_OPTIONS = {
    "ext4": ["-q", "-F", "-b4096", "-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1"],
    "xfs": ["-q", "-f", "-K"],
    "btrfs": ["-q", "-f", "-K"],
}
MOUNT_OPTIONS = {"ext4": "noinit_itable"}
SMALLEST_DEVICE_MB = {"ext4": 16, "xfs": 320, "btrfs": 128}


def system(*command: object, stdin: str = "") -> str:
    """Runs a tool and returns its output. A failure is an error that holds what the tool said."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}: {done.stderr}")
    return done.stdout


@functools.cache
def enter_private_mounts() -> None:
    """From here on our mounts end with this process, and parallel tests never hold a copy."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), f"unshare: {os.strerror(ctypes.get_errno())}")
    system("mount", "--make-rslave", "/")


def make_filesystem(device: object, kind: str = "ext4") -> None:
    system(f"mkfs.{kind}", *MKFS_OPTIONS.get(kind, []), device)


@contextmanager
def mounted(source: object, kind: str = "ext4", options: str = "") -> Iterator[Path]:
    """Mounts a filesystem that exists, or one such as tmpfs that needs no device."""
    enter_private_mounts()
    all_options = ",".join(filter(None, [MOUNT_OPTIONS.get(kind, "defaults"), options]))
    with scratch_folder() as folder:
        system("mount", "-t", kind, "-o", all_options, source, folder)
        try:
            yield folder
        finally:
            system("umount", "--lazy", folder)


@contextmanager
def new_filesystem(device: object, kind: str = "ext4", options: str = "") -> Iterator[Path]:
    make_filesystem(device, kind)
    with mounted(device, kind, options) as folder:
        yield folder
