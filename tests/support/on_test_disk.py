"""Runs a command on a test disk of its own. {} stands for the device, or for its mount point.

Example: ./dev disk --rotating --fill 64 iobench --pattern backward --prefetch 0,32 --size 64MB {}
"""

import argparse
import dataclasses
import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

from tests.support.build import IOBENCH, MB
from tests.support.disk import ROTATING, UNLIMITED, TestDisk
from tests.support.mounts import new_filesystem

SPEED_OPTIONS = ("request_ms", "seek_ms", "mb_per_s", "flush_ms")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev disk", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--size", type=int, default=4096, metavar="MB")
    parser.add_argument("--fill", type=int, default=0, metavar="MB", help="of random bytes")
    parser.add_argument("--sector-bytes", type=int, default=512, choices=(512, 4096))
    parser.add_argument("--filesystem", choices=("ext4", "xfs", "btrfs"))
    parser.add_argument("--rotating", action="store_true", help="like a 5400 rpm disk")
    for name in SPEED_OPTIONS:
        parser.add_argument("--" + name.replace("_", "-"), type=float, metavar="N")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not arguments.command:
        parser.error("give a command")
    if os.geteuid() != 0:
        parser.error("a test disk needs root")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    given = {name: value for name in SPEED_OPTIONS if (value := vars(arguments)[name]) is not None}
    with ExitStack() as stack:
        disk = stack.enter_context(TestDisk(arguments.size * MB, UNLIMITED, arguments.sector_bytes))
        disk.fill(arguments.fill * MB)
        target = disk.path
        if arguments.filesystem:
            target = stack.enter_context(new_filesystem(disk, arguments.filesystem))
        disk.set_speed(dataclasses.replace(ROTATING if arguments.rotating else UNLIMITED, **given))
        disk.clear()
        status = subprocess.call(
            [word.replace("{}", str(target)) for word in arguments.command],
            env={**os.environ, "PATH": f"{IOBENCH.parent}:{os.environ['PATH']}"},
        )
        seen = Counter(request.operation for request in disk.requests())
    print(
        f"emulated disk: {seen['read']} reads, {seen['write']} writes, {seen['flush']} flushes",
        file=sys.stderr,
    )
    return status


if __name__ == "__main__":
    sys.exit(main())
