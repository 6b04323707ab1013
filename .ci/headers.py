"""headers.py BUILD_FOLDER HEADER...: compiles the headers as one file, to find names that clash.

The compiler and its options are those with which that build compiles bench/main.c.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path


def main() -> int:
    entries = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    entry = next(entry for entry in entries if entry["file"].endswith("bench/main.c"))
    words = shlex.split(entry["command"])
    # Meson names the dependency file, the output and the source last.
    command = [*words[: words.index("-MD")], "-Werror", "-fsyntax-only", "-xc", "-"]
    source = "".join(f'#include "{header}"\n' for header in sys.argv[2:])
    return subprocess.run(command, input=source, text=True, cwd=entry["directory"]).returncode


if __name__ == "__main__":
    sys.exit(main())
