"""Writing a run to a file, in the format that its suffix names."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sayso.api.runs import Results
from sayso.core.errors import BadInput, suggest
from sayso.fidelity.columns import rows_of

Tables = Iterable[pd.DataFrame]


def export(results: Results, file: Path) -> None:
    """The file appears whole or not at all."""
    own, formats = results.experiment.exporters, [*results.experiment.exporters, *_TABLES]
    if not (suffix := next((s for s in formats if file.name.lower().endswith(s)), None)):
        raise BadInput(f"{file}: the suffix names no format. {suggest(file.suffix, formats)}")
    unfinished = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            if suffix in own:
                trials = (trial for _, trial in results.stored.trials())
                _write_text(
                    _own_text(own[suffix](trials, results.scoring.scores), file), unfinished
                )
            else:
                _TABLES[suffix](results.step_tables(rows=5_000), unfinished)
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None


def _own_text(content: Iterable[str] | pd.DataFrame, file: Path) -> Iterable[str]:
    if not isinstance(content, pd.DataFrame):
        return content
    if file.exists():
        raise BadInput(f"{file} is there already, and may be filled in. Choose another name.")
    # Excel needs the byte-order mark to open a file as UTF-8.
    return ["\ufeff", *_csv_parts([content])]


def _write_text(parts: Iterable[str], file: Path) -> None:
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(parts)


def _write_csv(tables: Tables, file: Path) -> None:
    _write_text(_csv_parts(tables), file)


def _csv_parts(tables: Tables) -> Iterable[str]:
    # With this line end, a lone carriage return in a reply is quoted too.
    return (
        _inert(table).to_csv(index=False, header=not place, lineterminator="\r\n")
        for place, table in enumerate(tables)
    )


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    texts = [name for name in table.columns if table[name].dtype == "str"]
    opening = r"^(\s*[=+\-@]|[\t\r])"
    return table.assign(**{n: table[n].str.replace(opening, r"'\1", regex=True) for n in texts})


def _write_jsonl(tables: Tables, file: Path) -> None:
    _write_text((json.dumps(row) + "\n" for table in tables for row in rows_of(table)), file)


def _write_parquet(tables: Tables, file: Path) -> None:
    parts = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
    first = next(parts)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


_TABLES: dict[str, Callable[[Tables, Path], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
}
