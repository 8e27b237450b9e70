"""Results as a table that reads well on a terminal and is also Markdown."""

from collections.abc import Mapping, Sequence

from rlnlg import methods
from rlnlg.sweeps import Estimate, Summary
from rlnlg.sweeps.plan import Plan

Published = Mapping[str, Mapping[str, float]]  # A paper's figures, in the form of results.json.


def summary_table(summary: Summary, published: Published | None = None) -> str:
    """Means over seeds, with the margins of their 95% intervals, and then a paper's figures."""
    rows: dict[str, Mapping[str, float | str]] = {
        f"{variant}: {system}" if variant else system: {
            metric: estimate_text(estimate) for metric, estimate in row.items()
        }
        for variant, systems in summary.estimates.items()
        for system, row in systems.items()
    }
    rows |= {f"{system} (paper)": row for system, row in (published or {}).items()}
    return results_table(rows)


def published_figures(summary: Summary) -> Published:
    names = dict.fromkeys(runs[0].config.method for runs in summary.runs.values())
    figures = (methods.module(name, "config").PUBLISHED for name in names)
    return {system: row for published in figures for system, row in published.items()}


def plan_table(plan: Plan) -> str:
    """A row for each point. Under each stage, points with the same number share it."""
    numbers: dict[str, dict[str, int]] = {}
    rows = {}
    for point in plan.points:
        row = {"state": "done" if point.finished else "to do"}
        for stage, identity in point.identities.items():
            seen = numbers.setdefault(stage, {})
            row[stage] = f"#{seen.setdefault(identity, len(seen) + 1)}"
        rows[point.name] = row
    total = (
        f"{len(plan.points)} points have {plan.users.total()} stages, of which "
        f"{len(plan.users)} differ. Points with the same number under a stage share it."
    )
    return f"{results_table(rows, corner='point')}\n\n{total}"


def estimate_text(estimate: Estimate) -> str:
    if len(estimate.values) == 1:
        return number_text(estimate.values[0])
    mean, margin = number_text(estimate.mean), estimate.margin
    return mean if margin is None else f"{mean} ± {margin:.{len(mean.partition('.')[2])}f}"


def results_table(results: Mapping[str, Mapping[str, float | str]], corner: str = "system") -> str:
    """A row for each system and a column for each metric."""
    metrics = list(dict.fromkeys(metric for row in results.values() for metric in row))
    rows = [
        [name, *(number_text(row.get(m, "")) for m in metrics)] for name, row in results.items()
    ]
    return text_table([corner, *metrics], rows)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:], strict=True)]
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))


def number_text(value: float | str) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.4f}" if abs(value) < 1 else f"{value:.2f}"
