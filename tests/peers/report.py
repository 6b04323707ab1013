"""Times `report` and `compare` on large files, beside Python's csv module merely parsing them.

The rows are those of a short run of this build, so they have all of today's columns, with other
hosts, drives and figures. Summarising 100,000 rows may take 2 s and 100 MB, and ten times as many
no more for each row.
"""

import argparse
import csv
import io
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from tests.support.build import IOBENCH, KB, MB
from tests.support.program import run, scratch_folder

STATED_ROWS = 100_000
MOST_SECONDS = 2
MOST_MB = 100
CASES = "--pattern backward,ring,wal --prefetch 0,4,32 --batch 1,4,16 --size 1MB --repeat 3"
MOST_GROWTH = 1.25  # of the time a row, from the small file to the large one
PARSE = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"


def write_fleet(path: Path, sample: str, row_count: int) -> None:
    header, *examples = csv.reader(io.StringIO(sample))
    measured = range(header.index("seconds"), header.index("device"))
    figures = [
        [position for position in measured if re.fullmatch(r"\d+\.\d+", cells[position])]
        for cells in examples
    ]
    naming = [header.index(name) for name in ("run_id", "host", "serial")]
    generator = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for number in range(row_count):
            drive, index = divmod(number, len(examples))
            cells = list(examples[index])
            for position in naming:
                cells[position] = f"{header[position][0]}{drive}"
            for position in figures[index]:
                cells[position] = f"{float(cells[position]) * generator.gauss(1, 0.03):.4f}"
            writer.writerow(cells)


def measure(command: Sequence[object]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    words = [str(word) for word in command]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, words)
    return time.perf_counter() - started, usage.ru_maxrss / KB


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench report", description=__doc__)
    parser.add_argument("--rows", type=int, default=STATED_ROWS)
    parser.add_argument("--times", type=int, default=10, help="as many rows in the large file")
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    missed = False

    with scratch_folder() as folder:
        small, large = folder / "small.csv", folder / "large.csv"
        sample = run(CASES, folder).stdout
        write_fleet(small, sample, arguments.rows)
        write_fleet(large, sample, arguments.rows * arguments.times)
        print(f"{arguments.rows} rows, {small.stat().st_size / MB:.0f} MB; medians.")
        print(f"Growth is for each row, with {arguments.times} times as many.")
        print(f"{'':24} seconds    MB  of parsing  time growth  MB growth")
        jobs: dict[str, list[object]] = {
            "report": ["report"],
            "report --summary, CSV": ["report", "--summary", "--format=csv"],
            "report --by model": ["report", "--by=model"],
            "report --format csv": ["report", "--format=csv"],
            "report --html": ["report", "--quiet", "--html", folder / "page.html"],
            "compare (two files)": ["compare"],
        }
        for number, (name, words) in enumerate(jobs.items()):
            files = 2 if words == ["compare"] else 1
            rounds = []
            for _ in range(arguments.repeat):
                small_s, small_mb = measure([IOBENCH, *words, *[small] * files])
                large_s, large_mb = measure([IOBENCH, *words, *[large] * files])
                parsing_s, _ = measure([sys.executable, "-c", PARSE, small])
                times = arguments.times
                growth = (large_s / small_s / times, large_mb / small_mb / times)
                rounds.append((small_s, small_mb, small_s / parsing_s, *growth))
            medians = [float(statistics.median(figures)) for figures in zip(*rounds)]
            seconds, peak_mb, ratio, slower, larger = medians
            summarises = number < 3 and arguments.rows <= STATED_ROWS
            miss = summarises and (seconds > MOST_SECONDS or peak_mb > MOST_MB)
            miss = miss or max(slower, larger) > MOST_GROWTH
            missed |= miss
            print(f"{name:24}{seconds:8.2f}{peak_mb:6.0f}{ratio:12.2f}{slower:13.2f}{larger:11.2f}",
                  "missed" if miss else "")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
