"""Finds a data set's files, and reads their cells as text, a chunk at a time."""

import csv
import lzma
import re
import zipfile
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from typing import Any

import pandas as pd
from pyarrow import parquet

from edgeids.errors import InputError
from edgeids.sources.spelling import DECIMAL_COMMA, DECIMAL_POINT
from edgeids_trainer.tables.layouts import Layout

TABLE_NAME = re.compile(r"^[^.].*\.(parquet|(csv|tsv|txt)(\.(gz|xz|bz2|zst|zip))?)$", re.IGNORECASE)
NUMBER = re.compile(r"\W?(\d+[.,]\d+|\d{1,3}([., \u00a0]\d{3})+([.,]\d+)?)([eE][-+]?\d+)?\W?")
NOTES = re.compile(r"^(read.?me|licen[cs]e)", re.IGNORECASE)
CHUNK = 25_000  # rows
MAX_COLUMNS = 2000
HEAD = 30  # lines among which the header must be
SEPARATORS = ";\t|,"


def _distinct(names: list[str]) -> list[str]:
    """CIC-IDS2017 has one name twice, and pandas saves its row numbers under none."""
    seen: Counter[str] = Counter()
    distinct = []
    for at, name in enumerate(names):
        distinct.append(f"{name}.{seen[name]}" if name and seen[name] else name or f"unnamed: {at}")
        seen[name] += 1
    return distinct


class TableFile:
    def __init__(self, path: Path, layout: Layout) -> None:
        self.path = path
        self.is_test = bool(layout.test_files and re.search(layout.test_files, path.name.lower()))
        self.separator, self._skipped, self.decimal_comma = ",", 0, False
        with self._reading():
            names = parquet.read_schema(path).names if self._is_parquet else self._find_header()
        self.columns = _distinct([str(name).strip().lower() for name in names])
        if len(names) == len(layout.header) > 0 and self.columns[0] != layout.header[0] and not self._is_parquet:
            self.columns, self._skipped = list(layout.header), self._skipped - 1

    def _find_header(self) -> list[str]:
        """The first line that is as wide as the table. A title above it, in any number of cells, is passed over."""
        head = self._csv(sep="\x1f", names=["line"], quoting=csv.QUOTE_NONE, nrows=HEAD, skip_blank_lines=False)
        splits = {each: [next(csv.reader([line], delimiter=each)) for line in head["line"]] for each in SEPARATORS}
        widths = {each: mode([len(cells) for cells in lines if cells] or [0]) for each, lines in splits.items()}
        self.separator = max(widths, key=lambda each: widths[each])
        for number, cells in enumerate(splits[self.separator], 1):
            if sum(bool(cell.strip()) for cell in cells) > max(widths[self.separator] / 2, 1):
                self._skipped = number
                self._find_decimal_mark([cell for line in splits[self.separator][number:] for cell in line])
                return cells
        return []

    def _find_decimal_mark(self, cells: list[str]) -> None:
        numbers = [cell for cell in cells if NUMBER.fullmatch(cell.strip()) and cell.count(".") < 3]  # no address
        has_commas, has_points = (any(map(mark.search, numbers)) for mark in (DECIMAL_COMMA, DECIMAL_POINT))
        self.decimal_comma = has_commas and not has_points
        doubtful = [cell for cell in numbers if "," in cell]
        if doubtful and not (has_commas or has_points or self.separator == ","):
            raise ValueError(f"the comma in {doubtful[0]} may mark decimals or thousands; save it with decimal points")

    @property
    def _is_parquet(self) -> bool:
        return self.path.suffix.lower() == ".parquet"

    def _csv(self, **options: Any) -> Any:
        with self.path.open("rb") as file:
            encoding = "utf-16" if file.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"
        options.setdefault("dtype", str)
        return pd.read_csv(self.path, encoding=encoding, encoding_errors="replace", na_filter=False, **options)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, EOFError, csv.Error, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"{self.path} cannot be read as a table: {str(error).strip()}") from None

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Each column is categorical, so that a spelling is parsed once however often it comes."""
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{self.path} has over {MAX_COLUMNS:,} columns")
        with self._reading():
            if self._is_parquet:
                batches = parquet.ParquetFile(self.path).iter_batches(CHUNK)
                frames = (batch.to_pandas(ignore_metadata=True) for batch in batches)
                chunks = (frame.astype(str).fillna("").astype("category") for frame in frames)
            else:
                chunks = self._csv(
                    sep=self.separator, skiprows=self._skipped, names=self.columns, dtype="category", chunksize=CHUNK
                )
            for chunk in chunks:
                if not isinstance(chunk.index, pd.RangeIndex):  # pandas takes the spare cells for an index
                    raise ValueError("its rows have more cells than its header")
                yield chunk.set_axis(self.columns, axis="columns")


def find_files(place: Path, name: str, layout: Layout) -> list[TableFile]:
    if not place.exists():
        raise InputError(f"there is no {place}")
    paths = [path for path in sorted(place.rglob("*")) if TABLE_NAME.search(path.name) and path.is_file()]
    for pattern in layout.files if place.is_dir() else ("",):
        named = [path for path in paths if re.search(pattern, path.name.lower())] if place.is_dir() else [place]
        files = [TableFile(path, layout) for path in named if path == place or not NOTES.search(path.name)]
        if files := [file for file in files if set(layout.marks) <= set(file.columns)]:
            break
    else:
        marks = f", with a column `{layout.marks[0]}`" if layout.marks else ""
        raise InputError(f"{place} holds no CSV or Parquet file of {name}{marks}")
    for file in files[1:]:
        if odd := sorted(set(file.columns) ^ set(files[0].columns)):
            raise InputError(f"{files[0].path} and {file.path} differ in their columns, such as `{odd[0]}`")
    return files
