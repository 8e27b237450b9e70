"""A report's numbers and texts as CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rlnlg.sweeps import Summary
from rlnlg.training import storage
from rlnlg.training.settings import flatten

Row = Mapping[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_NOT_TEXT = ("kind", "svg")


def write_spreadsheets(summary: Summary, folder: Path) -> None:
    _write(folder / "results.csv", _results(summary))
    _write(folder / "seeds.csv", _seeds(summary))
    _write(folder / "samples.csv", _samples(summary))


def _results(summary: Summary) -> Iterator[Row]:
    for variant, systems in summary.estimates.items():
        for system, row in systems.items():
            for metric, estimate in row.items():
                yield {"variant": variant, "system": system, "metric": metric} | {
                    "mean": estimate.mean,
                    "margin": estimate.margin,
                    "seeds": len(estimate.values),
                }


def _seeds(summary: Summary) -> Iterator[Row]:
    for variant, runs in summary.runs.items():
        for run in runs:
            for system, row in run.results().items():
                yield {"variant": variant, "seed": run.config.seed, "system": system, **row}


def _samples(summary: Summary) -> Iterator[Row]:
    for variant, runs in summary.runs.items():
        for run in runs:
            for record in run.log("samples"):
                texts = {key: value for key, value in record.items() if key not in _NOT_TEXT}
                yield {"variant": variant, "seed": run.config.seed, **flatten(texts)}


def _write(path: Path, rows: Iterable[Row]) -> None:
    rows = list(rows)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    # Where a spreadsheet splits at semicolons or tabs, quotes keep a text in one cell.
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, line) for line in lines)
    storage.write_text(path, "\ufeff" + text.getvalue())  # Excel knows UTF-8 by this mark.


def _cell(value: Any) -> Any:
    """An apostrophe makes a spreadsheet show a text that it would otherwise run as a formula."""
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
