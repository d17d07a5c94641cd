"""Rows from a user's CSV, JSON Lines, JSON or Parquet file, however it was saved."""

import csv
import gzip
import io
import json
import math
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from sayso.core.errors import BadInput
from sayso.core.settings import plain_key
from sayso.core.text import MAX_CHARACTERS, MEGABYTE, well_formed

MAX_MEGABYTES = 500
_SEPARATORS, _ROWS_ABOVE_A_HEADER = ",;\t|", 30
_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")
_TRUE = ("true", "yes", "y", "t", "1", "1.0")
_FALSE = ("false", "no", "n", "f", "0", "0.0", "", "na", "nan", "none", "null")
_THOUSANDS = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[.,])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d+)?"
)
_OPEN_TO_TWO_READINGS = {
    False: re.compile(r"[1-9]\d{0,2}\.\d{3}"),
    True: re.compile(r"[1-9]\d{0,2}[.,]\d{3}"),
}

Numbered = Iterator[tuple[str, Mapping[str, Any]]]


@dataclass(frozen=True, slots=True)
class Record:
    place: str
    """The file and the row, for a message."""
    cells: Mapping[str, Any]
    semicolons: bool = False
    """Spreadsheets part cells by these where a comma is the decimal mark."""

    def text(self, column: str) -> str:
        """Empty where the cell is, or the column is absent."""
        value = self.cells.get(column)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if isinstance(value, list | dict):
            raise self.fault(column, "should be text, not a list or a table.")
        if isinstance(value, str) and len(value) > MAX_CHARACTERS:
            raise self.fault(column, f"it is over the limit of {MAX_CHARACTERS:,} characters.")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return well_formed(str(value)).replace("\r\n", "\n").strip()

    def filled(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.fault(column, "it is empty.")
        return text

    def name(self, column: str) -> str:
        """For a cell that groups rows: names that look alike are one."""
        return " ".join(unicodedata.normalize("NFKC", self.text(column)).split())

    def count(self, column: str) -> int:
        text = self.filled(column)
        if re.fullmatch(r"\d(\.\d{1,15})?[eE]\+?0?\d", text) and float(text).is_integer():
            return int(float(text))
        whole, _, decimals = text.replace(",", ".").partition(".")
        # Three zeros after the mark may be a thousand.
        if not whole.isdecimal() or len(whole) > 15 or decimals not in ("", "0", "00"):
            raise self.fault(column, f"should be a whole number, not {text!r:.40}.")
        return int(whole)

    def amount(self, column: str) -> float:
        """A number of at least zero, with either decimal mark, and perhaps a currency sign."""
        text = self.filled(column)
        if isinstance(value := self.cells[column], int | float) and not isinstance(value, bool):
            digits = f"{value:f}"
        elif _OPEN_TO_TWO_READINGS[self.semicolons].fullmatch(
            digits := re.sub(r"[\s$€£'’]", "", text)
        ):
            problem = f"{text!r} may be a fraction or thousands. Write it without the mark, or with"
            raise self.fault(column, f"{problem} two or four decimals.")
        elif grouped := _THOUSANDS.fullmatch(digits):
            digits = digits.replace(grouped["mark"], "")
        if not re.fullmatch(r"\d{0,15}[.,]?\d{1,20}", digits):
            raise self.fault(column, f"should be a number of at least 0, not {text!r:.40}.")
        return float(digits.replace(",", "."))

    def flag(self, column: str) -> bool:
        """An empty cell is false."""
        if (text := self.text(column).lower()) not in (*_TRUE, *_FALSE):
            raise self.fault(column, f"should be true or false, not {text!r:.40}.")
        return text in _TRUE

    def fault(self, column: str, problem: str) -> BadInput:
        return BadInput(f"{self.place}, column {column!r}: {problem}")


def read_table(path: Path, required: Collection[str]) -> list[Record]:
    """Every row that is not blank, its columns named in lower case with underscores."""
    rows, separator = _rows(path, required)
    records = [
        Record(f"{path}, {place}", _respelled(cells, f"{path}, {place}"), separator == ";")
        for place, cells in rows
        if any(cell is not None and str(cell).strip() for cell in cells.values())
    ]
    if not records:
        raise BadInput(f"{path}: the file has no rows.")
    _require(path, required, list(dict.fromkeys(name for r in records for name in r.cells)))
    return records


def refuse_mixed_commas(records: Sequence[Record], columns: Sequence[str]) -> None:
    """Beside a decimal comma, such as that of 2,5, nobody can tell what 12,375 is."""
    cells = [(record, name, record.text(name)) for record in records for name in columns]
    if decimal := next((text for *_, text in cells if re.search(r"^0,|,\d\d?\D*$", text)), None):
        for record, name, text in cells:
            if re.fullmatch(r"\D*[1-9]\d{0,2},\d{3}\D*", text):
                problem = (
                    f"{text!r} may be a fraction or thousands, as the file also has {decimal!r}."
                )
                raise record.fault(name, f"{problem} Write it with two or four decimals.")


def unused_columns(records: Iterable[Record], known: Collection[str]) -> list[str]:
    """A notice, if there are any: a misspelt optional column would else go unseen."""
    present = dict.fromkeys(name for record in records for name in record.cells)
    unused = ", ".join(name for name in present if name not in known)
    return [f"Columns not used: {unused}. sayso reads {', '.join(known)}."] * bool(unused)


def _rows(path: Path, required: Collection[str]) -> tuple[Numbered, str | None]:
    """With the separator, where there is one."""
    if path.suffix.lower() in _SPREADSHEETS:
        raise BadInput(f"{path}: save the sheet as CSV (UTF-8), and give that file.")
    content = _content(path)
    if content.startswith(b"PAR1"):
        return _parquet_rows(content, path), None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(
            f"{path}: the file is not UTF-8 text. Save it as UTF-8: in Excel, as CSV UTF-8."
        ) from None
    if "".join(text[:1000].split()).startswith(("{", "[{", "[]")):
        return _json_rows(text, path), None
    csv.field_size_limit(MAX_MEGABYTES * MEGABYTE)
    separator, above, header = _find_header(text, required)
    _require(path, required, header)
    return _delimited_rows(text, path, separator, above, header), separator


def _content(path: Path) -> bytes:
    limit, zipped = MAX_MEGABYTES * MEGABYTE, path.suffix.lower() == ".gz"
    try:
        if path.stat().st_size <= limit:
            with gzip.open(path) if zipped else path.open("rb") as stream:
                if len(content := stream.read(limit + 1)) <= limit:
                    return content
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    raise BadInput(f"{path}: the file is over the limit of {MAX_MEGABYTES} MB.")


def _parquet_rows(content: bytes, path: Path) -> Numbered:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        rows = pq.read_table(io.BytesIO(content), use_threads=False).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"{path}: not a readable Parquet file: {error}") from None
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _json_rows(text: str, path: Path) -> Numbered:
    """Objects one after another, or lists of them, on one line each or on several."""
    decoder, at, line = json.JSONDecoder(), 0, 1
    while (start := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}, line {line}: not valid JSON: {error}.") from None
        for number, row in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"item {number}" if isinstance(value, list) else f"line {line}"
            if not isinstance(row, dict):
                raise BadInput(f"{path}, {place}: should be a JSON object, not {row!r:.40}.")
            yield place, row
        line += text.count("\n", start, at)


def _delimited_rows(
    text: str, path: Path, separator: str, above: int, header: list[str]
) -> Numbered:
    rows, number = _cells(text, separator, strict=True), 0
    try:
        for number, cells in enumerate(rows, 1):
            if number <= above + 1 or not "".join(cells).strip() or _names(cells) == header:
                continue
            if "".join(cells[len(header) :]).strip():
                raise BadInput(
                    f"{path}, row {number}: it has {len(cells)} cells under {len(header)} "
                    f"headings. Text that holds {separator!r} must stand in double quotes."
                )
            if any(header[len(cells) :]):
                raise BadInput(
                    f"{path}, row {number}: it has {len(cells)} cells under {len(header)} "
                    f"headings. An empty cell needs its {separator!r} too."
                )
            yield f"row {number}", {n: cell for n, cell in zip(header, cells, strict=False) if n}
    except csv.Error as error:
        raise BadInput(
            f"{path}, row {number + 1}: a quote is misplaced or never closed ({error}). Inside a "
            'quoted cell, write a quote as "".'
        ) from None


def _find_header(text: str, required: Collection[str]) -> tuple[str, int, list[str]]:
    """The separator, the rows above the header, and its names: whatever fits best."""
    candidates = [
        (separator, above, _names(cells))
        for separator in _SEPARATORS
        for above, cells in enumerate(
            islice(_cells(text[:MEGABYTE], separator, strict=False), _ROWS_ABOVE_A_HEADER)
        )
    ]
    return max(
        candidates,
        key=lambda found: (len(set(found[2]).intersection(required)), -found[1], len(found[2])),
        default=(",", 0, []),
    )


def _cells(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _names(cells: Sequence[str]) -> list[str]:
    return [plain_key(cell) for cell in cells]


def _require(path: Path, required: Collection[str], names: Sequence[str]) -> None:
    named = [name for name in names if name]
    if missing := [name for name in required if name not in named]:
        found = ", ".join(f"{name:.30}" for name in named[:20]) or "none"
        raise BadInput(f"{path}: there is no column {' or '.join(missing)}. It has: {found}.")
    if twice := [name for name in dict.fromkeys(named) if named.count(name) > 1]:
        raise BadInput(f"{path}: two columns are named {twice[0]!r}.")


def _respelled(cells: Mapping[str, Any], place: str) -> dict[str, Any]:
    respelled = {plain_key(name): cell for name, cell in cells.items()}
    if len(respelled) < len(cells):
        raise BadInput(f"{place}: two of its names differ in spelling alone.")
    return respelled
