"""Markers and fixtures for the tests of the real binary. The helpers are in tests/support."""

import os
import shutil
import signal
from contextlib import ExitStack

import pytest

from tests.support import mounts
from tests.support.build import MB, SOURCE_ROOT
from tests.support.disk import TestDisk
from tests.support.loop import LoopDevice
from tests.support.program import give_to_ordinary_user, scratch_folder

# mkfs and its kin are not on an ordinary PATH.
os.environ["PATH"] = f"{SOURCE_ROOT}/tests/fixtures/bin:{os.environ['PATH']}:/usr/sbin:/sbin"

# Under nohup or as a background job we ignore these, and iobench would inherit that. A handler,
# unlike SIG_IGN, ends at exec.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def skip_unless_root():
    if os.geteuid() != 0:
        pytest.skip("needs root, for loop devices and mounts")


def skip_unless_installed(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"needs {program}, which ./dev test installs")


def pytest_runtest_setup(item):
    if item.get_closest_marker("root"):
        skip_unless_root()
    for marker in item.iter_markers("needs"):
        skip_unless_installed(*marker.args)


def fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true":
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        report.outcome = "failed"
        report.longrepr = f"CI skips no test. {reason}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_skipped_in_ci((yield).get_result())


@pytest.fixture
def cleanup():
    """An ExitStack that unwinds after the test: mounts go before the devices under them."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def tmp_path(cleanup):
    """Unlike pytest's own, it is on a real filesystem, open to other users, and removed at once."""
    return cleanup.enter_context(scratch_folder())


@pytest.fixture
def user_path(cleanup):
    """A folder for run(..., unprivileged=True) to write in."""
    return give_to_ordinary_user(cleanup.enter_context(scratch_folder()))


@pytest.fixture
def make_loop(cleanup):
    """Makes plain loop devices, from the arguments of LoopDevice."""
    skip_unless_root()
    return lambda *arguments, **options: cleanup.enter_context(LoopDevice(*arguments, **options))


@pytest.fixture
def make_disk(cleanup):
    """Makes test disks, from the arguments of TestDisk."""
    skip_unless_root()
    return lambda *arguments, **options: cleanup.enter_context(TestDisk(*arguments, **options))


@pytest.fixture
def make_filesystem(cleanup, make_loop):
    """Makes and mounts ext4, xfs, btrfs, tmpfs or overlay, and returns the folder.

    Without a `device` it gets a loop device of `size` bytes.
    """

    def make(kind="ext4", device=None, size=None, options=""):
        size = size or max(64, mounts.SMALLEST_DEVICE_MB.get(kind, 0)) * MB
        if kind == "tmpfs":
            mount = mounts.mounted(kind, kind, f"size={size},{options}")
        elif kind == "overlay":
            base = make("ext4", device, size)
            layers = {name: base / name for name in ("lowerdir", "upperdir", "workdir")}
            for folder in layers.values():
                folder.mkdir()
            named = ",".join(f"{name}={folder}" for name, folder in layers.items())
            mount = mounts.mounted(kind, kind, f"{named},{options}".rstrip(","))
        else:
            skip_unless_installed(f"mkfs.{kind}")
            mount = mounts.new_filesystem(device or make_loop(size), kind, options)
        return cleanup.enter_context(mount)

    return make
