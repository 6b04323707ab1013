"""Runs iobench under strace and parses the system calls."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tests.support.program import Result, run, scratch_folder

LINE = re.compile(r"(\d+) +(\d+\.\d+) (.*)")
CALL = re.compile(r"(\w+)\((.*)\) += (-?\w+|\?)(?:<(.*)>)?(?: (E[A-Z0-9_]+))?.*")
RESUMED = re.compile(r"<\.\.\. \w+ resumed>(.*)")
UNFINISHED = " <unfinished ...>"
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|(?<=\w)</[^>]*>+|.')

READS = ("pread64", "preadv", "preadv2")
WRITES = ("pwrite64", "pwritev", "pwritev2")
SYNCS = ("fsync", "fdatasync")


@dataclass(frozen=True)
class Call:
    thread: int
    started_s: float
    name: str
    arguments: tuple[str, ...]  # as strace prints them
    result: int | None  # None if it never returned
    error: str | None  # such as "EIO"
    path: str | None  # the file that it opened or tried to, or that its first argument names

    @property
    def offset(self) -> int:
        """Of a positioned read or write, an fadvise, a fallocate or a sync_file_range."""
        position = {"fadvise64": 1, "sync_file_range": 1, "fallocate": 2}.get(self.name, 3)
        return int(self.arguments[position])

    @property
    def length(self) -> int:
        """The bytes asked for, or for a vectored call the bytes moved."""
        if self.name.startswith(("preadv", "pwritev")):
            return self.result or 0
        return int(self.arguments[3 if self.name == "fallocate" else 2])

    @property
    def flags(self) -> set[str]:
        """Every symbolic constant among the arguments: O_RDONLY, POSIX_FADV_WILLNEED, ..."""
        bare = (re.sub(r'".*"|<.*>', "", argument) for argument in self.arguments)
        return set(re.findall(r"\b[A-Z][A-Z0-9_]+\b", " ".join(bare)))


def split_at_commas(text: str) -> tuple[str, ...]:
    arguments, depth = [""], 0
    for token in TOKEN.findall(text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += token
    return tuple(argument.strip() for argument in arguments if argument)


def named_path(name: str, arguments: Sequence[str]) -> str | None:
    first = re.match(r'\w+<(.*)>|"(.*)"', arguments[0]) if arguments else None
    if first is None:
        return None
    path = first[1] or first[2] or ""
    if name.endswith(("at", "at2", "statx")) and arguments[1:] and arguments[1].startswith('"'):
        relative = arguments[1].strip('"')
        return relative if relative.startswith("/") else f"{path}/{relative}".rstrip("/")
    return path


def whole_lines(text: str) -> Iterator[tuple[int, float, str]]:
    """Joins the halves of each call that another thread's line interrupted."""
    begun: dict[int, tuple[float, str]] = {}
    for line in filter(None, map(LINE.fullmatch, text.splitlines())):
        thread, started_s, rest = int(line[1]), float(line[2]), line[3]
        if rest.endswith(UNFINISHED):
            begun[thread] = (started_s, rest.removesuffix(UNFINISHED))
        elif (resumed := RESUMED.fullmatch(rest)) and thread in begun:
            started_s, first_half = begun.pop(thread)
            yield thread, started_s, first_half + resumed[1]
        else:
            yield thread, started_s, rest


def parse_calls(text: str) -> list[Call]:
    """Reads the output of strace_command(), in the order in which the calls returned."""
    calls = []
    for thread, started_s, line in whole_lines(text):
        if match := CALL.fullmatch(line):
            name, inside, returned, opened, error = match.groups()
            arguments = split_at_commas(inside)
            base = 16 if returned.startswith("0x") else 10
            result = None if returned == "?" else int(returned, base)
            path = opened or named_path(name, arguments)
            calls.append(Call(thread, started_s, name, arguments, result, error, path))
    return calls


def strace_command(output: object, calls: str) -> list[str]:
    return ["strace", "-f", "-qq", "-y", "-ttt", "-s0", "-o", str(output), "-e", f"trace={calls}"]


@dataclass
class Trace(Result):
    all_calls: list[Call]

    def calls(self, *names: str, path: object = None) -> list[Call]:
        """The calls of those names (or all), on that file or anything in that folder."""
        return [
            call
            for call in self.all_calls
            if (not names or call.name in names)
            and (path is None or f"{call.path}/".startswith(f"{path}/"))
        ]


def trace(
    *arguments: object,
    calls: str = "%file,%desc",
    inject: str | None = None,
    strace_options: Sequence[object] = (),
    **options: Any,
) -> Trace:
    """Like program.run(). `inject` is strace's, such as "fdatasync:error=EIO:when=3"."""
    with scratch_folder() as folder:
        wrapper = [*strace_command(folder / "trace", calls), *strace_options]
        if inject:
            wrapper += ["-e", f"inject={inject}"]
        # LeakSanitizer needs ptrace for itself.
        result = run(*arguments, wrapper=wrapper, check_leaks=False, **options)
        text = (folder / "trace").read_text(errors="replace")
    return Trace(result.status, result.stdout, result.stderr, parse_calls(text))
