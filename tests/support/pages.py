"""Decoders for heap pages and the WAL, written from docs/formats.md and not from the C code."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tests.support.build import PAGE
from tests.support.disk import Request

HEAP_MAGIC = b"IOBHEAP\0"
WAL_MAGIC = b"IOBWAL1\0"
HEAP_HEADER = struct.Struct("<8sHBBIQQQQQQ")
WAL_HEADER = struct.Struct("<8sQII")
RECORD_HEADER = struct.Struct("<QQ")
RECORD_KINDS = ("padding", "change", "images", "rows", "commit", "truncate")
WORD = 2**64 - 1


@dataclass(frozen=True)
class HeapPage:
    version: int
    state: int  # 0 scratch, 1 unfinished, 2 complete
    fill: int
    page_bytes: int
    number: int
    lsn: int
    checksum: int
    heap_id: int
    heap_pages: int
    lsn_ceiling: int


@dataclass(frozen=True)
class WalPage:
    lsn: int  # of its first byte
    carry_bytes: int
    used_bytes: int

    @property
    def end_lsn(self) -> int:
        return self.lsn + self.used_bytes


@dataclass(frozen=True)
class Record:
    kind: str
    subject: int
    length: int
    end_lsn: int
    content: bytes


def heap_page(data: bytes) -> HeapPage | None:
    """The header at the start of `data`, if it is a heap or index page's."""
    return HeapPage(*HEAP_HEADER.unpack_from(data)[1:]) if data.startswith(HEAP_MAGIC) else None


def wal_page(data: bytes) -> WalPage | None:
    return WalPage(*WAL_HEADER.unpack_from(data)[1:]) if data.startswith(WAL_MAGIC) else None


def split_pages(data: bytes, page_bytes: int = PAGE) -> list[bytes]:
    return [data[start : start + page_bytes] for start in range(0, len(data), page_bytes)]


def mix(value: int) -> int:
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & WORD
    value = (value ^ value >> 27) * 0x94D049BB133111EB & WORD
    return value ^ value >> 31


def wal_pages(data: bytes, page_bytes: int = PAGE) -> Iterator[tuple[WalPage, bytes]]:
    """The unbroken run of WAL pages at the start of `data`, each with what it holds."""
    expected_lsn = None
    for page in split_pages(data, page_bytes):
        header = wal_page(page)
        if header is None or expected_lsn not in (None, header.lsn):
            return
        yield header, page[WAL_HEADER.size : header.used_bytes]
        expected_lsn = header.end_lsn


def wal_records(data: bytes, page_bytes: int = PAGE) -> Iterator[Record]:
    """The whole records of a log that starts at the start of `data`."""
    pages = list(wal_pages(data, page_bytes))
    stream = b"".join(content for _, content in pages)
    room = page_bytes - WAL_HEADER.size

    def lsn_at(position: int) -> int:
        return pages[0][0].lsn + position // room * page_bytes + WAL_HEADER.size + position % room

    position = 0
    while position + RECORD_HEADER.size <= len(stream):
        first, second = RECORD_HEADER.unpack_from(stream, position)
        kind, length = divmod(first ^ mix(lsn_at(position)), 2**32)
        end = position + length + -length % 8
        if not 1 <= kind <= len(RECORD_KINDS) or end > len(stream):
            return
        subject = second ^ mix(lsn_at(position) + 1)
        content = stream[position + RECORD_HEADER.size : position + length]
        yield Record(RECORD_KINDS[kind - 1], subject, length, lsn_at(end - 1) + 1, content)
        position = end


def heap_writes(requests: Iterable[Request]) -> Iterator[tuple[HeapPage, int]]:
    """Each logged page in a test disk's record, with the LSN that was durable when it arrived."""
    written_lsn = durable_lsn = 0
    for request in requests:
        if request.operation == "flush" and request.succeeded:
            durable_lsn = written_lsn
        for head in request.heads.values():
            if (log := wal_page(head)) and request.succeeded:
                written_lsn = max(written_lsn, log.end_lsn)
            elif (page := heap_page(head)) and page.lsn:
                yield page, durable_lsn
