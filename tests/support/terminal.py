"""An interactive shell on a pseudo-terminal, to try completion by pressing Tab."""

import os
import pty
import re
import select
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

INSERT_ALL_MATCHES = "\x1b*"

# iobench is a function that shows its arguments, so nothing typed is ever run.
COMMON_SETUP = r"""
iobench() { printf '<<'; printf '%s|' "$@"; printf '>>\n'; }
PS1='ready> '
"""
SETUP = {
    "bash": 'source "$COMPLETIONS/iobench"',
    "zsh": r"""
fpath=($COMPLETIONS $fpath)
autoload -U compinit && compinit -u -D
zle -C all-matches complete-word _generic
zstyle ':completion:all-matches:*' completer _all_matches _complete
zstyle ':completion:all-matches:*' insert true
bindkey -e && bindkey '\e*' all-matches
""",
}


def read_until(terminal: int, pattern: str) -> re.Match[str]:
    seen = ""
    while not (match := re.search(pattern, seen, re.DOTALL)):
        if not select.select([terminal], [], [], 20)[0]:
            raise TimeoutError(f"the shell stopped after {seen!r}")
        seen += os.read(terminal, 65536).decode(errors="replace")
    return match


@contextmanager
def completing_shell(
    name: str, completions: Path, home: Path
) -> Iterator[Callable[[str], list[str]]]:
    """Gives a function that types "iobench ", its keys and Enter, and returns the arguments."""
    (home / f".{name}rc").write_text(COMMON_SETUP + SETUP[name])
    terminal, shell_side = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", name, *(["--no-globalrcs"] if name == "zsh" else []), "-i"],
        stdin=shell_side, stdout=shell_side, stderr=shell_side, cwd=home,
        env={"HOME": str(home), "PATH": os.environ["PATH"], "TERM": "dumb",
             "INPUTRC": os.devnull, "COMPLETIONS": str(completions)},
    )
    os.close(shell_side)

    def type_keys(keys: str) -> list[str]:
        os.write(terminal, f"iobench {keys}\n".encode())
        shown = read_until(terminal, r"<<(.*)\|>>.*ready> ")
        if "_iobench" in shown.string or "bash: " in shown.string:
            raise AssertionError(f"the completion printed an error: {shown.string}")
        return shown[1].split("|")

    try:
        read_until(terminal, "ready> ")
        yield type_keys
    finally:
        shell.kill()
        shell.wait()
        os.close(terminal)
