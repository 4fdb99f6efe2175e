"""A data set as numbers on disk. It is read twice: once to learn what each column holds, and once to store it."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edgeids.errors import InputError
from edgeids.models.bundle import NORMAL
from edgeids.sources.spelling import DECIMAL_COMMA, quantity
from edgeids.text import counted
from edgeids_trainer.datasets.examples import warn
from edgeids_trainer.datasets.families import class_of
from edgeids_trainer.tables.files import TableFile, find_files
from edgeids_trainer.tables.layouts import LAYOUTS

MISSING = ("", "-", "?", "nan", "na", "n/a", "none", "null", "inf", "-inf", "infinity", "-infinity")
HEXADECIMAL = re.compile("0x[0-9a-f]{1,16}")
LARGEST = 1e30
MAX_WORDS = 1000  # of a text column; later ones all count as one
MAX_CLASSES = 100

Matrix = NDArray[np.float32]


def spool(parts: Iterable[Matrix], width: int) -> Matrix:
    """The parts, one below the other, in a temporary file that is mapped into memory."""
    try:
        with tempfile.TemporaryFile() as file:
            for part in parts:
                file.write(part.astype(np.float32).tobytes())
            file.flush()
            return np.asarray(np.memmap(file, np.float32, "r")).reshape(-1, width)
    except OSError as error:
        raise InputError(f"the table cannot be kept in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR") from None


def _unusual_number(text: str, decimal_comma: bool) -> float:
    if HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    number = None if text.count(".") > 2 else quantity(text, decimal_comma or bool(DECIMAL_COMMA.search(text)))
    return np.nan if number is None else number


class Column:
    """It holds text if most of its different spellings are not numbers."""

    def __init__(self, name: str, as_spelled: bool) -> None:
        """Unless `as_spelled`, `0` and `0.0` are one value."""
        self.name = name
        self._as_spelled = as_spelled
        self._spellings: dict[str, float] = {}
        self._numbers = self._texts = 0
        self.words: list[str] | None = None  # sorted; a cell is stored as its place here

    @staticmethod
    def _parse(cells: pd.Series, file: TableFile) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Each different spelling, and its number or NaN."""
        texts = np.array(cells.cat.categories, object)
        numbers = np.array(pd.to_numeric(texts, errors="coerce"), float)
        if file.decimal_comma:
            numbers[["." in text for text in texts]] = np.nan
        for at in np.flatnonzero(~np.isfinite(numbers)):
            texts[at] = normalize("NFKC", texts[at]).strip().lower()
            numbers[at] = _unusual_number(texts[at], file.decimal_comma)
        return texts, np.where(np.abs(numbers) < LARGEST, numbers, np.nan)

    def survey(self, cells: pd.Series, file: TableFile) -> None:
        texts, numbers = self._parse(cells, file)
        self._numbers += int(np.isfinite(numbers).sum())
        self._texts += sum(text not in MISSING for text in texts[np.isnan(numbers)])
        if len(self._spellings) < MAX_WORDS:
            self._spellings.update(zip(texts[:MAX_WORDS], numbers, strict=False))

    def settle(self) -> None:
        numbers = [number for number in self._spellings.values() if not np.isnan(number)]
        is_spelled_twice = self._as_spelled and len(set(numbers)) < len(numbers) < MAX_WORDS
        if 2 * self._texts > self._numbers or is_spelled_twice:
            self.words = sorted({self._word(*pair) for pair in self._spellings.items()})[:MAX_WORDS]

    @property
    def is_dirty(self) -> bool:
        return self.words is None and self._texts > 0

    def _word(self, text: str, number: float) -> str:
        if self._as_spelled:
            return text
        if np.isnan(number) or re.search("[a-z]", text):
            return "" if text in MISSING else text
        return f"{number:.15g}"

    def values(self, cells: pd.Series, file: TableFile) -> Matrix:
        texts, numbers = self._parse(cells, file)
        if self.words is not None:
            numbers = pd.Index(self.words).get_indexer(list(map(self._word, texts, numbers)))
        return np.asarray(numbers[cells.cat.codes.to_numpy()], np.float32)


class Table:
    def __init__(
        self, name: str, place: Path, label: str | None = None, normal: str | None = None, keep_leaks: bool = False
    ) -> None:
        self.name = name
        self._layout = layout = LAYOUTS[name]
        files = find_files(place, name, layout)
        names = files[0].columns
        wanted = [label.strip().lower()] if label else layout.labels
        self._label = next((each for each in wanted if each in names), "")
        if not self._label:
            raise InputError(f"{files[0].path} has no column `{wanted[0]}`; name the label's column with --label")
        self._normal = normal.strip().lower() if normal else None
        self._groups = {} if label else {each: group for group, text in layout.groups.items() for each in text.split()}
        names = [each for each in names if each not in (self._label, *layout.labels, *layout.answers)]
        self.leaks = [each for each in names if any(fnmatchcase(each, pattern) for pattern in layout.leaks)]
        self.columns = [Column(each, keep_leaks) for each in names if keep_leaks or each not in self.leaks]
        if not self.columns:
            raise InputError(f"{files[0].path} has no column to learn from, beside its label and identifiers")
        self.classes = self._survey(files)
        kept: list[tuple[NDArray[Any], ...]] = []
        self.values = spool(self._store(files, kept), len(self.columns))
        self.labels, self.is_test, self._digests = (np.concatenate(parts) for parts in zip(*kept, strict=True))
        self.is_test &= ~self.is_test.all()  # a test file alone is an ordinary table

    def row_keys(self, labels: NDArray[Any]) -> NDArray[np.uint64]:
        """Equal for rows with the same values and the same one of these labels."""
        return np.asarray(self._digests + labels.astype(np.uint64))

    def _class(self, text: str) -> str:
        """Empty for a row with no label, and for the header line of a file that was appended."""
        text = text.strip().lower()
        text = re.sub(r"^(\d+)\.0$", r"\1", text)
        if text == self._normal or (not self._normal and (text in self._layout.normal or class_of(text) == NORMAL)):
            return NORMAL
        return "" if text in MISSING or (text == self._label != "attack") else self._groups.get(text, text)

    def _chunks(self, files: list[TableFile]) -> Iterator[tuple[TableFile, pd.DataFrame, pd.Series]]:
        for file in files:
            for chunk in file:
                yield file, chunk, chunk[self._label].map(self._class).astype(str)

    def _survey(self, files: list[TableFile]) -> list[str]:
        counts: Counter[str] = Counter()
        shifted = 0
        for file, chunk, classes in self._chunks(files):
            counts.update(classes.value_counts().to_dict())
            if len(counts) > MAX_CLASSES:
                raise InputError(f"`{self._label}` has over {MAX_CLASSES} values; name the label's column with --label")
            labelled = chunk[classes != ""]
            for column in self.columns:
                column.survey(labelled[column.name].cat.remove_unused_categories(), file)
            if (aligned := self._layout.aligned) and aligned[0] in chunk:
                shifted += int((~chunk[aligned[0]].astype(str).str.contains(aligned[1])).sum())
        for column in self.columns:
            column.settle()
        if dirty := [column.name for column in self.columns if column.is_dirty]:
            warn(f"cells that are not numbers count as missing in: {', '.join(dirty)}")
        if unlabelled := counts.pop("", 0):
            warn(f"left out {counted(unlabelled, 'row')} with no label")
        if shifted:
            warn(f"the cells of {counted(shifted, 'row')} are in the wrong columns, which can give their class away")
        if NORMAL not in counts or len(counts) < 2:
            found = ", ".join(sorted(counts)[:8]) or "nothing"
            raise InputError(f"normal rows and others are needed, and `{self._label}` holds: {found}; see --normal")
        return [NORMAL, *sorted(set(counts) - {NORMAL})]

    def _store(self, files: list[TableFile], kept: list[tuple[NDArray[Any], ...]]) -> Iterator[Matrix]:
        for file, chunk, classes in self._chunks(files):
            labels = pd.Index(self.classes).get_indexer(classes).astype(np.int8)
            values = np.stack([column.values(chunk[column.name], file) for column in self.columns], 1)[labels >= 0]
            labels = labels[labels >= 0]
            digests = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
            kept.append((labels, np.full(len(labels), file.is_test), digests))
            yield values
