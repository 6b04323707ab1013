"""Checks qualify's advice against a real PostgreSQL: does VACUUM get faster with the --advice file?

iobench qualifies ext4 on the emulated test disk, so this needs root. Then the server vacuums there,
in turn with its defaults and with the file included. The goal is twice the speed at 8 ms a flush.
"""

import argparse
import os
import statistics
import sys
from pathlib import Path

from tests.peers.postgres_jobs import Bench, Job, open_bench, vacuum
from tests.support.build import KB, MB
from tests.support.disk import Speed
from tests.support.program import run

GOAL = 2


def take_advice(bench: Bench, speed: Speed) -> Path:
    advice = bench.folder / "advice.conf"
    options = f"qualify --profile sata-ssd --only advice --postgres {bench.version} --advice"
    with bench.at_speed(speed):
        run(options, advice, bench.folder, timeout=600)
    advice.chmod(0o644)
    return advice


def compare(bench: Bench, options: argparse.Namespace) -> bool:
    speed = Speed(flush_ms=options.flush_ms)
    advice = take_advice(bench, speed)
    print(advice.read_text(), flush=True)

    configuration = bench.cluster.data / "postgresql.conf"
    defaults = configuration.read_text()
    texts = {"defaults": defaults, "advice": f"{defaults}\ninclude '{advice}'\n"}
    reached = True
    for pool_mb in options.pool_mb:
        job = vacuum(bench.version, options.table_mb * MB, pool_mb * MB, 256 * KB)
        # The statement names no ring, so the server's configuration chooses it.
        job = Job(job.setup, ("VACUUM job",), job.relation, job.pool_bytes, job.options)
        seconds: dict[str, list[float]] = {name: [] for name in texts}
        for _ in range(options.repeat):
            for name, text in texts.items():
                configuration.write_text(text)
                seconds[name].append(bench.postgres(job, speed).seconds)
        before, after = (statistics.median(seconds[name]) for name in texts)
        reached &= before / after >= GOAL
        print(
            f"shared_buffers {pool_mb} MB: VACUUM takes {before:.2f} s with the defaults and"
            f" {after:.2f} s with the advice, {before / after:.2f} times as fast",
            flush=True,
        )
    return reached


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench advice", description=__doc__)
    add = parser.add_argument
    add("--bin", type=Path, required=True, help="the bin folder of PostgreSQL 16 or later")
    add("--flush-ms", type=float, default=8, help="default: 8")
    add("--table-mb", type=int, default=128, help="default: 128")
    add("--pool-mb", nargs="+", type=int, default=[128, 1024], help="default: 128 1024")
    add("--repeat", type=int, default=3, help="print the medians of this many runs; default: 3")
    options = parser.parse_args()
    if not (options.bin / "postgres").exists():
        parser.error("--bin must be the folder that holds `postgres`")
    if min(options.table_mb, options.repeat, *options.pool_mb) < 1:
        parser.error("--table-mb, --pool-mb and --repeat must be at least 1")
    if os.geteuid() != 0:
        parser.error("the test disk needs root")
    try:
        with open_bench(options.bin, options.table_mb * MB * 9 // 8) as bench:
            print(f"PostgreSQL {bench.cluster.release} on an emulated disk\n")
            if not compare(bench, options):
                sys.exit(f"The goal of {GOAL} times was missed.")
    except (RuntimeError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
