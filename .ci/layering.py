"""layering.py FILE...: fails if an include runs against bench -> reports -> src -> drivers.

The files are named from the root of the tree, as includes are.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The first folder that holds a file says what it may include.
MAY_INCLUDE = {
    "drivers/": ("drivers/",),
    "src/base/": ("src/base/",),
    "src/": ("src/", "drivers/"),
    "reports/": ("reports/", "src/", "drivers/"),
    "bench/": ("bench/", "reports/", "src/", "drivers/"),
}
OUR_FOLDERS = (*MAY_INCLUDE, "tests/", "profiles/", ".")
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def violations(name: str) -> Iterator[str]:
    allowed = next((may for folder, may in MAY_INCLUDE.items() if name.startswith(folder)), None)
    if allowed is None:
        return
    for number, line in enumerate(Path(name).read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        if match is None or (match[1] == "<" and not match[2].startswith(OUR_FOLDERS)):
            continue
        if not match[2].startswith(allowed) or "../" in match[2]:
            yield f"{name}:{number}: includes {match[2]}, but may only use {', '.join(allowed)}"


def main() -> int:
    found = [violation for name in sys.argv[1:] for violation in violations(name)]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
