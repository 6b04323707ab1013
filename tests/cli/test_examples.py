"""Runs the example commands of the manual and of --help. See tests/support/examples.py."""

import pytest

from tests.support.build import MB, SOURCE_ROOT
from tests.support.examples import COMMANDS, Example, Stage, examples_in_page, examples_in_text
from tests.support.program import run

pytestmark = pytest.mark.once

PAGES = {
    str(path.relative_to(SOURCE_ROOT)): examples
    for path in sorted([*SOURCE_ROOT.glob("README.md"), *SOURCE_ROOT.glob("docs/*.md")])
    if (examples := list(examples_in_page(path.read_text())))
}


@pytest.fixture
def stage(tmp_path, make_loop):
    return Stage(tmp_path, lambda: make_loop(256 * MB))


@pytest.mark.parametrize("page", PAGES)
def test_examples_of_page(stage, page):
    for example in PAGES[page]:
        stage.run(example)


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "help"])
def test_examples_of_help(stage, command):
    examples = list(examples_in_text(run(command, "--help").stdout))
    assert examples
    for example in examples:
        stage.run(example)


def test_commands_are_found_in_shell_blocks_only():
    page = ("iobench prose\n```text\niobench [OPTIONS]\n```\n```console\n$ sudo iobench info \\\n"
            "/dev/sdb\niobench: warning: output\n```\n```sh\n./dev run\n./dev test\n```\n")
    found = [example.arguments.split() for example in examples_in_page(page)]
    assert found == [["info", "/dev/sdb"], []]
    assert "docs/options.md" in PAGES


@pytest.mark.parametrize("arguments", [
    "--no-such-option /mnt/data",
    "--pattern forward --size 10 /mnt/data",  # wrong only in a value that is cut down
    "--pattern wal /dev/sdX",
    "--pattern forward /mnt/data # exits 2",
])
def test_a_wrong_example_fails(stage, arguments):
    with pytest.raises(AssertionError, match="exited with"):
        stage.run(Example(arguments))


def test_no_path_leads_off_the_stage(tmp_path):
    stage = Stage(tmp_path, lambda: "a loop device")
    assert stage.stand_in("/dev/sdX") == "a loop device"
    assert stage.stand_in("--wal-dir=/mnt/wal") == f"--wal-dir={tmp_path}/mnt/wal"
    assert stage.stand_in("~/a.csv") == f"{tmp_path}/a.csv"
    for word in ("../x", "/mnt/../../x", "$PGDATA"):
        with pytest.raises(ValueError):
            stage.stand_in(word)
