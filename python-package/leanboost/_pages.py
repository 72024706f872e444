"""The sizes of a Parquet column chunk's pages, which only their own headers give."""

from collections.abc import Iterator
from typing import Any

_HEADER_BYTES = 1 << 14  # Arrow's first guess, which holds any but the longest statistics
_PAGES = 4  # a writer's settings show by then, also where it gives up on a dictionary


def largest_page(handle: Any, chunk: Any) -> int:
    """Give the decompressed bytes of the largest among the first pages of a chunk."""
    at = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
    end, largest = at + chunk.total_compressed_size, 0
    for _ in range(_PAGES):
        handle.seek(at)
        header = handle.read(min(_HEADER_BYTES, end - at))
        rest = iter(header)
        try:
            fields = _struct(rest)
        except (StopIteration, RecursionError):  # the chunk's end; Arrow reports any damage
            break
        size, stored = fields.get(2, 0), fields.get(3, -1)
        at += len(header) - len(bytes(rest)) + stored
        if stored < 0 or at > end:
            break
        largest = max(largest, min(size, chunk.total_uncompressed_size))
    return largest


def _struct(data: Iterator[int]) -> dict[int, int]:
    """Read a structure in Thrift's compact protocol, and give its integers by field number."""
    fields, number = {}, 0
    while (first := next(data)) != 0:
        number = number + (first >> 4) if first >> 4 else _signed(data)
        kind = first & 15
        if kind in (4, 5, 6):
            fields[number] = _signed(data)
        elif kind == 8:
            for _ in range(_unsigned(data)):
                next(data)
        elif kind == 12:
            _struct(data)
        elif kind not in (1, 2):  # a page's header has only these, and flags
            raise StopIteration
    return fields


def _unsigned(data: Iterator[int]) -> int:
    value = shift = 0
    while (byte := next(data)) & 128:
        value, shift = value | (byte & 127) << shift, shift + 7
    return value | byte << shift


def _signed(data: Iterator[int]) -> int:
    value = _unsigned(data)
    return (value >> 1) ^ -(value & 1)
