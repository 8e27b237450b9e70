"""CSV and TSV files, as spreadsheets save them and as people type them."""

import csv
import io
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from rlnlg.errors import UserError
from rlnlg.text.files import MAX_LINE_LENGTH, file_type, read_text

_HEADER_SEARCH_ROWS = 20


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table(NamedTuple):
    """Rows of equal width. `header` is in `column_name` form, or None if the file has none."""

    header: list[str] | None
    rows: list[Row]

    def records(self) -> list[tuple[int, dict[str, str]]]:
        """Each row's line number and its cells by column name."""
        names = self.header or []
        return [(row.line, dict(zip(names, row.cells, strict=True))) for row in self.rows]


def column_name(text: str) -> str:
    """`Dialogue ID`, `dialogue-id` and `dialogue_id` name the same column."""
    return "_".join(text.casefold().replace("-", " ").split())


def read_table(path: Path, columns: Collection[str], encoding: str | None = None) -> Table:
    """Reads a table whose header, if it has one, holds some of `columns`.

    The separator is a tab, a semicolon or a comma. Blank rows, and a title above the header, are
    left out. Cells are not stripped, since offsets may point into them.
    """
    text = read_text(path, encoding)
    known = {column_name(column) for column in columns}
    separators = "\t" if file_type(path) == "tsv" and "\t" in text else "\t;,"
    readings = [_parse(text, separator) for separator in separators]
    rows = max(readings, key=lambda rows: _fit(rows or [], known))
    if rows is None or (_fit(rows, known) == (0, 0) and None in readings):
        raise UserError(f"{path}, line {_broken_line(text)}: a quoted cell is not closed properly.")
    matches, start = _find_header(rows, known)
    if not matches:
        return Table(None, _to_width(rows, _usual_width(rows), path))
    header = [column_name(cell) for cell in _trimmed(rows[start].cells)]
    for name in known:
        if header.count(name) > 1:
            raise UserError(f"{path}, line {rows[start].line}: two columns are called {name!r}.")
    return Table(header, _to_width(rows[start + 1 :], len(header), path))


def _parse(text: str, separator: str) -> list[Row] | None:
    """The non-blank rows, or None if the quotes make no sense with this separator."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        quoted = _rows(text, separator, quotes=True)
    except csv.Error:
        quoted = None
    if separator != "\t" or "\t" not in text:
        return quoted
    # Spreadsheets quote the cells of a TSV file. Corpora do not, and their sentences hold quotes.
    plain = _rows(text, separator, quotes=False)
    return quoted if quoted and _regularity(quoted) >= _regularity(plain) else plain


def _rows(text: str, separator: str, *, quotes: bool) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    return [Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]


def _broken_line(text: str) -> int:
    """The first line with an odd number of quotes."""
    return next((n for n, line in enumerate(text.split("\n"), 1) if line.count('"') % 2), 1)


def _fit(rows: list[Row], known: set[str]) -> tuple[int, float]:
    """How well a separator explains the file: first by its header, then by its rows."""
    return _find_header(rows, known)[0], _regularity(rows)


def _find_header(rows: list[Row], known: set[str]) -> tuple[int, int]:
    """The most known names in one early row, and that row's index."""
    counts: list[int] = []
    for row in rows[:_HEADER_SEARCH_ROWS]:
        count = len(known & {column_name(cell) for cell in row.cells})
        # Below the top, one name among other cells is more likely to be data than a header.
        below_data = any(len(_trimmed(above.cells)) > 1 for above in rows[: len(counts)])
        counts.append(0 if count == 1 and below_data else count)
    best = max(counts, default=0)
    return best, counts.index(best) if best else 0


def _regularity(rows: list[Row]) -> float:
    """The share of rows with the usual number of cells, if that is two or more."""
    width, count = max(_width_counts(rows).items(), key=lambda item: item[1], default=(0, 0))
    return count / len(rows) if width > 1 else 0


def _width_counts(rows: list[Row]) -> Counter[int]:
    return Counter(len(_trimmed(row.cells)) for row in rows)


def _usual_width(rows: list[Row]) -> int:
    return _width_counts(rows).most_common(1)[0][0] if rows else 0


def _trimmed(cells: list[str]) -> list[str]:
    """Spreadsheets add empty cells at the end of a row."""
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _to_width(rows: list[Row], width: int, path: Path) -> list[Row]:
    for row in rows:
        if (found := len(_trimmed(row.cells))) > width:
            raise UserError(
                f"{path}, line {row.line}: {found} cells where the table has {width}. "
                "A cell that holds the separator needs double quotes around it."
            )
    return [Row(row.line, (row.cells + [""] * width)[:width]) for row in rows]
