"""Puts nine emulated drives through acceptance, in real time: qualify --thorough, then a power cut.

Each of the eight bad ones must be caught with its cause named, and the healthy one must pass every
time. Needs root, and an idle machine: the drives are held to within 10% of their rated speed.
"""

import argparse
import os
import re
import sys

from tests.support.disk import Speed
from tests.support.drives import FLAWS, accept, is_right
from tests.support.program import scratch_folder

# Slow, so that what the emulation itself costs is small beside it.
RATED = Speed(request_ms=3, mb_per_s=50, flush_ms=1)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench drives", description=__doc__)
    parser.add_argument("--healthy", type=int, default=10, help="runs of that drive; default: 10")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        parser.error("the test disk needs root")

    flaws = ["healthy"] * arguments.healthy + [flaw for flaw in FLAWS if flaw != "healthy"]
    wrong = 0
    for flaw in flaws:
        with scratch_folder() as folder:
            status, report = accept(flaw, RATED, folder, exact=False, time_s=0.5)
        right = is_right(flaw, status, report)
        wrong += not right
        found = re.search(FLAWS[flaw][1], report)
        said = found[0][:70] if right and found else report
        print(f"{flaw:24} exit {status}  {'right' if right else 'WRONG'}  {said}", flush=True)
    print(f"{len(flaws) - wrong} of {len(flaws)} emulated drives were judged rightly")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
