"""The checks of .ci can fail."""

import json
import subprocess
import sys

import pytest

from tests.support.build import SOURCE_ROOT

pytestmark = pytest.mark.once


def script(name, argument, folder):
    command = [sys.executable, SOURCE_ROOT / ".ci" / name, argument]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "file, include, allowed",
    [
        ("drivers/a.c", '"src/base/error.h"', False),
        ("drivers/a.c", "<src/base/error.h>", False),
        ("drivers/a.c", '"drivers/../src/base/error.h"', False),
        ("src/base/a.h", '"src/host/target.h"', False),
        ("src/host/a.c", '"reports/csv.h"', False),
        ("reports/a.c", '"bench/cli/help.h"', False),
        ("bench/a.c", '"tests/unit/help.h"', False),
        ("src/host/a.c", '"drivers/driver.h"', True),
        ("drivers/a.c", "<sys/uio.h>", True),
    ],
)
def test_layering(tmp_path, file, include, allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"\n#include {include}\n")
    checked = script("layering.py", file, tmp_path)
    assert (checked.returncode == 0) == allowed
    assert checked.stdout.startswith(f"{file}:2: ") != allowed


def test_crashes_leaks_and_skips_count_as_failures(tmp_path):
    passed = "[ RUN      ] a\n[       OK ] a\n"
    programs = [
        {"result": "OK", "stdout": 2 * passed},
        {"result": "FAIL", "stdout": passed + "[ RUN      ] crashes\n"},
        {"result": "FAIL", "stdout": passed, "stderr": "LeakSanitizer"},
    ]
    logs = tmp_path / "meson-logs"
    logs.mkdir()
    (logs / "testlog.json").write_text("\n".join(map(json.dumps, programs)))
    (logs / "pytest.xml").write_text(
        "<testsuite><testcase/><testcase><failure/></testcase><testcase><skipped/></testcase>"
        "</testsuite>"
    )
    assert script("count.py", ".", tmp_path).stdout == "5 4\n"
