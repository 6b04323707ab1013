"""The I/O system calls of small cases, in a form that is the same on every run and machine.

A call is written as "write heap +0 8k": where it starts, counted from the end of the last such
call on that file, and its length. "31*(A; B)" stands for A and B, 31 times over.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.support.build import KB
from tests.support.clock import disk_clock
from tests.support.program import scratch_folder
from tests.support.strace import READS, SYNCS, WRITES, Call, trace

VERSIONS = "--postgres none,15,16,17,18"
SUBMISSIONS = ("io_submit", "io_uring_enter")
OTHERS = ("fadvise64", "sync_file_range", "fallocate", "ftruncate")
LONGEST_PERIOD = 150

# Each goes round its rings several times. The first size does so with the 2 MB ring of 17 and 18.
READING = {
    "forward": ("--size 100pages", "--size 50pages"),
    "backward": ("--size 100pages", "--size 50pages"),
    "random": ("--size 24pages", "--size 24pages"),
    "ring": ("--size 300pages", "--size 80pages --ring 32pages"),
    "load": ("--size 300pages --load-ring 64pages", "--size 80pages --ring 32pages --load-ring 0"),
    "vacuum": ("--size 300pages", "--size 80pages --ring 32pages"),
}


def commands() -> Iterator[str]:
    for pattern, (as_versions_do, with_driver) in READING.items():
        yield f"--pattern {pattern} {VERSIONS} {as_versions_do}"
        for driver in ("sync", "io_uring", "libaio", "worker"):
            yield f"--pattern {pattern} {VERSIONS} {with_driver} --driver {driver} --prefetch 8"
    yield f"--pattern wal {VERSIONS} --size 100pages --wal-buffers 64kB"
    yield f"--pattern commit {VERSIONS} --size 3pages --record-size 1000"
    yield "--pattern wal --size 8pages --batch 2 --direct=off,on --sync-method fsync,open_datasync"
    yield "--pattern commit --size 1page --record-size 1000 --wal-init append,zero-fill"
    yield "--pattern forward,backward --size 50pages --prefetch 8 --prefetch-mode overlap,stream"
    yield (
        "--pattern ring --size 80pages --pool 48pages --ring 16pages --dirty 50"
        " --ring-policy reuse,reject,free-first,cold-first"
    )
    yield "--pattern ring --size 24pages --ring 8pages --evict-flush always,never"
    yield (
        "--pattern vacuum --size 80pages --ring 16pages --dead 10 --dead-layout spread,tail"
        " --index-order heap,random"
    )


def file_name(call: Call, folder: Path) -> str | None:
    """The first segment of a relation goes by the relation's name."""
    path = Path(call.path or "/")
    if folder not in path.parents:
        return None
    return "folder" if path.parent == folder else re.sub(r"\.0$", "", path.name)


def amount(byte_count: int, sign: str = "") -> str:
    whole = byte_count and byte_count % KB == 0
    return f"{byte_count // KB:{sign}}k" if whole else f"{byte_count:{sign}}"


def spell(calls: Sequence[Call], folder: Path) -> Iterator[str]:
    ends: dict[str, int] = {}
    for call in calls:
        file = file_name(call, folder)
        name = "read" if call.name in READS else "write" if call.name in WRITES else call.name
        if name == "fadvise64":
            (advice,) = call.flags
            name = advice.removeprefix("POSIX_FADV_").lower()
        if file is None or name == "dontneed":  # an eviction is repeated until it has worked
            continue
        words = f"{name} {file}"
        if name in SYNCS:
            yield words
        elif name == "ftruncate":
            yield f"{words} {amount(int(call.arguments[1]))}"
        else:
            yield f"{words} {amount(call.offset - ends.get(words, 0), '+')} {amount(call.length)}"
            ends[words] = call.offset + call.length


def fold(items: Sequence[str]) -> list[str]:
    """Writes each run of a repeated group once, with its count."""
    folded, at = [], 0
    while at < len(items):
        period, count = 1, 1
        for length in range(1, min(LONGEST_PERIOD, (len(items) - at) // 2) + 1):
            group, times = items[at : at + length], 1
            while items[at + times * length : at + (times + 1) * length] == group:
                times += 1
            if (times - 1) * length > (count - 1) * period:
                period, count = length, times
        group = items[at : at + period]
        folded.append(items[at] if count == 1 else f"{count}*({'; '.join(fold(group))})")
        at += period * count
    return folded


def describe_case(calls: Sequence[Call], driver: str, folder: Path) -> list[str]:
    """Workers race, and how requests are batched is the driver's affair: both are kept apart."""
    unordered = READS if driver == "worker" else ()
    racing = [call for call in calls if call.name in unordered]
    lines = fold(list(spell([call for call in calls if call.name not in unordered], folder)))
    racing.sort(key=lambda call: (call.path or "", call.offset, call.length))
    lines += [f"in any order: {line}" for line in fold(list(spell(racing, folder)))]
    if submitted := sum(call.result or 0 for call in calls if call.name in SUBMISSIONS):
        lines.append(f"submitted {submitted}")
    return lines


def observe(command: str) -> list[str]:
    """Runs the cases with the clock stopped, so that the WAL writer never takes a turn."""
    with scratch_folder() as folder:
        result = trace(
            f"{command} --quiet --time 0",
            folder,
            calls=",".join(READS + WRITES + SYNCS + SUBMISSIONS + OTHERS + ("write",)),
            strace_options=["--seccomp-bpf"],
            **disk_clock(),
        )
    # A case ends where its rows are printed.
    cases: list[list[Call]] = [[]]
    for call in result.all_calls:
        if call.name != "write":
            cases[-1].append(call)
        elif re.match(r"1\b", call.arguments[0]) and cases[-1]:
            cases.append([])
    lines = []
    for number, (row, calls) in enumerate(zip(result.totals, filter(None, cases), strict=True), 1):
        lines.append(f"case {number}: {row.pattern}, postgres {row.postgres or 'none'}")
        lines += [f"  {line}" for line in describe_case(calls, row.driver, folder)]
    return lines


def read_kept(release: Path) -> dict[str, list[str]]:
    blocks = (block.splitlines() for block in (release / "calls.txt").read_text().split("\n\n"))
    return {command: lines for command, *lines in blocks}


def keep(release: Path) -> None:
    blocks = ["\n".join([command, *observe(command)]) for command in commands()]
    (release / "calls.txt").write_text("\n\n".join(blocks) + "\n")
