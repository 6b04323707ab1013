"""tidy.py BUILD_FOLDER SOURCE...: runs clang-tidy, but not again on input that it has passed.

Nearly all of its time goes to the static analyser, which finds less if it is given less. So the
time is saved on repeats. A pass is remembered in the build folder, under a hash of all that decides
it: the tool, its settings, the compiler's options, and the text of every file that is included.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def output_of(command: list[str], folder: str = ".") -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


class Tidy:
    def __init__(self, build: Path) -> None:
        self.command = ["clang-tidy", "--quiet", "-p", str(build)]
        self.version = output_of(["clang-tidy", "--version"])
        self.entries = json.loads((build / "compile_commands.json").read_text())
        self.passes = build / "tidy-passes"
        self.passes.mkdir(exist_ok=True)

    def stamp_of(self, source: Path) -> Path | None:
        """None if the build cannot say what the source includes."""
        digest = hashlib.sha256(self.version.encode())
        digest.update(output_of([*self.command, "--dump-config", str(source)]).encode())
        inputs: list[str] = []
        for entry in self.entries:
            folder = entry["directory"]
            if os.path.normpath(f"{folder}/{entry['file']}") != str(source.resolve()):
                continue
            words = shlex.split(entry["command"])
            # Meson names the dependency file, the output and the source last.
            rule = output_of([*words[: words.index("-MD")], "-M", entry["file"]], folder)
            inputs = shlex.split(rule.replace("\\\n", " "))[1:]
            digest.update(entry["command"].encode())
            for name in inputs:
                digest.update(hashlib.sha256(Path(folder, name).read_bytes()).digest())
        return self.passes / digest.hexdigest() if inputs else None

    def passes_on(self, source: Path) -> bool:
        stamp = self.stamp_of(source)
        if stamp and stamp.exists():
            return True
        done = subprocess.run([*self.command, source], capture_output=True, text=True)
        said = re.sub(r"(?m)^\d+ warnings? generated\.\n", "", done.stdout + done.stderr)
        print(said, end="", flush=True)
        # The source may have been edited meanwhile.
        if done.returncode == 0 and stamp and stamp == self.stamp_of(source):
            stamp.touch()
        return done.returncode == 0


def main() -> int:
    tidy = Tidy(Path(sys.argv[1]))
    # The largest go first, so that no processor is left with a long one at the end.
    sources = sorted(map(Path, sys.argv[2:]), key=os.path.getsize, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        return 0 if all(list(threads.map(tidy.passes_on, sources))) else 1


if __name__ == "__main__":
    sys.exit(main())
