"""What iobench printed in the guest."""

import re

from tests.guest.machine import Guest
from tests.support.program import Result

# These follow from an emulator's speed, and from how busy its host is.
OF_TIMING = {"few-samples", "short-run", "small-span", "stall", "paused", "host-limit"}


def info(guest: Guest, target: str) -> dict[str, str]:
    """The lines of `iobench info` by name. Lines of one name are joined."""
    lines: dict[str, str] = {}
    for name, value in re.findall(r"^  (\S.*?)  +(\S.*)$", guest.run("info", target).stdout, re.M):
        lines[name] = f"{lines[name]}\n{value}" if name in lines else value
    return lines


def warnings(result: Result) -> set[str]:
    """The warnings of all rows, but for those that depend on timing."""
    assert result.totals and all(row.status == "ok" for row in result.totals)
    return {code for row in result.rows for code in row.warning_codes} - OF_TIMING
