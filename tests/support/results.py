"""Result files with chosen figures, for the tests of `report` and `compare`."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

Cells = dict[str, str]

TYPICAL = {
    "format_version": "1",
    "run_id": "r1",
    "started_at": "2026-03-25T14:05:09Z",
    "host": "db1",
    "label": "",
    "target": "/mnt/data",
    "pattern": "backward",
    "driver": "sync",
    "direct": "off",
    "prefetch_pages": "0",
    "size_pages": "131072",
    "page_bytes": "8192",
    "phase": "total",
    "repeat": "1",
    "status": "ok",
    "capped": "0",
    "bytes": "1073741824",
    "seconds": "8.192",
    "mib_per_s": "125",
    "lat_p99_us": "1234.5",
    "device": "sdb",
    "model": "Disk 1",
    "serial": "S1",
    "filesystem": "ext4",
    "kernel": "6.1.0",
}


def row(**cells: object) -> Cells:
    return {**TYPICAL, **{name: str(value) for name, value in cells.items()}}


def repeats(rates: Iterable[float], **cells: object) -> list[Cells]:
    return [row(repeat=number, mib_per_s=rate, **cells) for number, rate in enumerate(rates, 1)]


def as_text(rows: Sequence[Mapping[str, str]], separator: str = ",") -> str:
    text = io.StringIO()
    names = list(dict.fromkeys(name for cells in rows for name in cells))
    writer = csv.DictWriter(text, names, delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_rows(path: Path, rows: Sequence[Mapping[str, str]], separator: str = ",") -> Path:
    path.write_bytes(as_text(rows, separator).encode())
    return path


def read_table(path: Path, separator: str = ",") -> list[list[str]]:
    """The header and the rows, which must all be equally wide."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.reader(file, delimiter=separator, strict=True))
    assert len({len(line) for line in table}) == 1, "the rows differ in width"
    return table


def read_rows(path: Path, separator: str = ",") -> list[Cells]:
    header, *lines = read_table(path, separator)
    return [dict(zip(header, line)) for line in lines]
