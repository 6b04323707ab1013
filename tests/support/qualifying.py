"""Small profiles for `qualify`, and what its rows conclude."""

from pathlib import Path

from tests.support.program import Result

READ = "[read]\npattern = random\ndirect = on\nsize = 2MB\ntime = 5s\nmin.ops_per_s = 1\n"
SYNC = "[sync]\npattern = wal\nsize = 256kB\nmin.syncs_per_s = 1\nverdict = wal\n"


def write_profile(folder: Path, text: str, name: str = "my.ini") -> str:
    """Returns the option that names it."""
    (folder / name).write_text(text)
    return f"--profile={folder / name}"


def verdicts(result: Result, target: object = None) -> dict[str, str]:
    rows = [row for row in result.rows if target is None or row["target"] == str(target)]
    return {row["check"]: row["verdict"] for row in rows if row["verdict"]}


def reason(result: Result, check: str) -> str:
    return str([row["reason"] for row in result.rows if row["check"] == check][-1])
