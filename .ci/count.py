"""count.py BUILD_FOLDER: prints how many cmocka and pytest cases passed, and how many did not."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def cmocka_outcomes(log: Path) -> Iterator[bool]:
    """Meson logs one line for each program. A case that was skipped or never ended has failed."""
    for line in log.read_text().splitlines():
        program = json.loads(line)
        output = program.get("stdout") or ""
        started = len(re.findall(r"\[ RUN      \]", output))
        passed = len(re.findall(r"\[       OK \]", output))
        yield from [True] * passed + [False] * (started - passed)
        if started == passed and program["result"] != "OK":
            yield False  # a leak at exit, say


def pytest_outcomes(report: Path) -> Iterator[bool]:
    for case in ElementTree.parse(report).iter("testcase"):
        yield not any(child.tag in ("failure", "error", "skipped") for child in case)


def main() -> None:
    logs = Path(sys.argv[1], "meson-logs")
    outcomes: list[bool] = []
    for name, read in (("testlog.json", cmocka_outcomes), ("pytest.xml", pytest_outcomes)):
        if (logs / name).exists():
            outcomes += read(logs / name)
    print(outcomes.count(True), outcomes.count(False))


if __name__ == "__main__":
    main()
