"""Times `report` and `compare` on large files, beside Python's csv module merely parsing them.

The rows are those of the example in reports/example, with other hosts, drives and figures. The
goals, for 100,000 rows, are 5 s and 500 MB, and the same time a row as for a quarter of them.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from tests.support.build import IOBENCH, KB, MB, SOURCE_ROOT
from tests.support.program import scratch_folder
from tests.support.results import read_table

MOST_SECONDS = 5
MOST_MB = 500
MOST_GROWTH = 1.5  # of the time a row, from the small file to the large one
PARSE = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"


def write_fleet(path: Path, row_count: int) -> None:
    header, *examples = read_table(SOURCE_ROOT / "reports/example/emulated-disk.csv")
    figures = range(header.index("seconds"), header.index("device"))
    generator = random.Random(1)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for number in range(row_count):
            drive, index = divmod(number, len(examples))
            cells = list(examples[index])
            for name in ("run_id", "host", "serial"):
                cells[header.index(name)] = f"{name[0]}{drive}"
            for position in figures:
                if "." in cells[position]:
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
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    missed = False

    with scratch_folder() as folder:
        small, large = folder / "small.csv", folder / "large.csv"
        write_fleet(small, arguments.rows // 4)
        write_fleet(large, arguments.rows)
        print(f"{arguments.rows} rows, {large.stat().st_size / MB:.0f} MB; medians")
        print(f"{'':24}{'seconds':>8}{'MB':>6}{'growth':>8}{'of parsing':>12}")
        jobs: dict[str, list[object]] = {
            "report": ["report"],
            "report --format csv": ["report", "--format=csv"],
            "report --html": ["report", "--quiet", "--html", folder / "page.html"],
            "compare (two files)": ["compare"],
        }
        for name, words in jobs.items():
            files = 2 if words == ["compare"] else 1
            rounds = []
            for _ in range(arguments.repeat):
                small_s, _ = measure([IOBENCH, *words, *[small] * files])
                large_s, peak_mb = measure([IOBENCH, *words, *[large] * files])
                parsing_s, _ = measure([sys.executable, "-c", PARSE, large])
                rounds.append((large_s, peak_mb, large_s / small_s / 4, large_s / parsing_s))
            seconds, peak_mb, growth, ratio = (float(statistics.median(x)) for x in zip(*rounds))
            miss = seconds > files * MOST_SECONDS or peak_mb > MOST_MB or growth > MOST_GROWTH
            missed |= miss
            mark = "  missed" if miss else ""
            print(f"{name:24}{seconds:8.2f}{peak_mb:6.0f}{growth:8.2f}{ratio:12.2f}{mark}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
