"""What a Parquet file's footer says about the memory that reading it takes."""

import collections
import dataclasses
from typing import Any

import pyarrow as pa

from ._pages import largest_page
from ._readers import is_text

# Writers end a page, and give up on a dictionary, once it has passed this size. They look every so
# many values, so pages of long text are larger. Footers tell neither, nor whether the writer was
# told another size, so the pages of large chunks are looked at.
_PAGE_BYTES = 1 << 20
_VALUES_BETWEEN_LOOKS = 1024
_LARGE_CHUNK = 2 << 20
_CODE_BYTES = 2.5  # the most that a row of a column which is all codes takes in its pages
_TEXT_BYTES = 16  # a guess, for text of which some is stored as codes


@dataclasses.dataclass
class Footer:
    """The two tables are by column, and cover its largest row group."""

    schema: Any
    rows: int
    own_bytes: int
    empty: set[str]  # columns with no values
    coded: set[str]  # text that is read as codes, which stay small however long the text is
    decoder_bytes: collections.Counter[str]
    cell_bytes: collections.Counter[str]
    disordered: set[str] = dataclasses.field(default_factory=set)  # whose order was not stored


def read_footer(file: Any, handle: Any, buffer_bytes: int) -> Footer:
    """Describe an open ParquetFile, which buffers so much of each column of `handle`."""
    facts, schema = file.metadata, file.schema_arrow
    types = dict(zip(schema.names, schema.types, strict=True))
    texts = {name for name, kind in types.items() if is_text(kind)}
    owners = [_owner(facts.schema.column(index).path, types) for index in range(facts.num_columns)]
    footer = Footer(
        schema,
        facts.num_rows,
        8 * facts.serialized_size,
        set(types),
        {name for name in texts if not pa.types.is_dictionary(types[name])},
        collections.Counter(),
        collections.Counter(),
    )
    measured: dict[
        int, tuple[int, int]
    ] = {}  # by leaf: its largest chunk so far, and that one's page
    for group in map(facts.row_group, range(facts.num_row_groups)):
        decoders, cells = collections.Counter[str](), collections.Counter[str]()
        for index, name in enumerate(owners if group.num_rows else ()):
            chunk, rows = group.column(index), group.num_rows
            whole = chunk.total_uncompressed_size
            if name in footer.empty and not _is_empty(chunk, rows):
                footer.empty.discard(name)
            if not chunk.has_dictionary_page or whole - _CODE_BYTES * rows > 1.1 * _PAGE_BYTES:
                footer.coded.discard(name)
            if getattr(types.get(name), "ordered", False) and not chunk.has_dictionary_page:
                footer.disordered.add(name)
            size, page = measured.get(index, (_LARGE_CHUNK // 2, 0))
            if whole > 2 * size:
                size, page = measured[index] = whole, max(page, largest_page(handle, chunk))
            page = whole if 2 * page > size else page  # it may well be the chunk's only one
            decoders[name] += _decoder_bytes(chunk, rows, page, name in texts, buffer_bytes)
            width = 16 if pa.types.is_decimal(types.get(name, pa.null())) else 8
            cells[name] += 1 + (max(_TEXT_BYTES, whole // rows + 4) if name in texts else width)
        footer.decoder_bytes |= decoders
        footer.cell_bytes |= cells
    return footer


def _owner(path: str, types: dict[str, Any]) -> str:
    """Give the column to which a leaf belongs."""
    while path not in types and "." in path:
        path = path.rpartition(".")[0]
    return path


def _is_empty(chunk: Any, rows: int) -> bool:
    statistics = chunk.statistics
    return statistics is not None and statistics.has_null_count and statistics.null_count == rows


def _decoder_bytes(chunk: Any, rows: int, seen_page: int, of_text: bool, buffer_bytes: int) -> int:
    """Count the input buffer, a page before and after decompression, and the dictionary."""
    whole: int = chunk.total_uncompressed_size
    page = min(whole, max(seen_page, _PAGE_BYTES + _VALUES_BETWEEN_LOOKS * (whole // rows)))
    dictionary = 0
    if chunk.has_dictionary_page:
        stored = chunk.data_page_offset - chunk.dictionary_page_offset
        beyond_codes = int(whole - _CODE_BYTES * rows)
        dictionary = min(whole, max(stored, min(max(4 * stored, beyond_codes), page)))
    # Text also has an index, and a copy in each batch.
    copies = 6 if of_text else 2
    buffered: int = min(chunk.total_compressed_size, buffer_bytes + page)
    return buffered + page + copies * dictionary + (16 << 10)
