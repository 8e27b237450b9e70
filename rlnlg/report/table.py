"""Results as a table that reads well on a terminal and is also Markdown."""

from collections.abc import Mapping, Sequence


def results_table(results: Mapping[str, Mapping[str, float | str]], corner: str = "system") -> str:
    """A row for each system and a column for each metric."""
    metrics = list(dict.fromkeys(metric for row in results.values() for metric in row))
    rows = [[name, *(_cell(row.get(m, "")) for m in metrics)] for name, row in results.items()]
    return text_table([corner, *metrics], rows)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))


def _cell(value: float | str) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
