"""Writes a table as CSV or Parquet, a batch of rows at a time."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import IO, Any, NamedTuple

import msgspec

from edgeids.errors import InputError
from edgeids.text import printable

Row = Sequence[Any]
ROW_GROUP = 32_768


class Table(NamedTuple):
    columns: dict[str, type]  # str, int or float
    batches: Iterable[Sequence[Row]]
    has_free_text: bool = True  # if not, its only texts are addresses, dates and words of our own


def _cell(value: Any) -> Any:
    """A name from the network must not become a spreadsheet's formula, whichever separator it is opened with."""
    if not isinstance(value, str):
        return value
    text = printable(value).replace(";", ",")
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _lines(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def write_csv(table: Table, file: IO[bytes]) -> None:
    file.write(_lines([list(table.columns)]))
    # Without its brackets and quotes, a JSON array is a line of CSV, and msgspec spells numbers ten times faster.
    arrays = msgspec.json.Encoder().encode_lines
    for rows in table.batches:
        file.write(_lines(rows) if table.has_free_text else arrays(rows).translate(None, b'[]"'))


def write_parquet(table: Table, file: IO[bytes]) -> None:
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter
    except ImportError:
        raise InputError("Parquet needs pyarrow: install edgeids with its `parquet` extra, or write CSV") from None
    types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    schema = pa.schema([(name, types[kind]) for name, kind in table.columns.items()])
    with ParquetWriter(file, schema, compression="zstd") as writer:
        group = []
        for rows in filter(None, table.batches):
            group.append(pa.record_batch(list(zip(*rows, strict=True)), schema=schema))
            if sum(map(len, group)) >= ROW_GROUP:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if group:
            writer.write_table(pa.Table.from_batches(group))


WRITERS = {"csv": write_csv, "parquet": write_parquet}
