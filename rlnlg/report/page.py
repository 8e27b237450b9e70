"""The report: one page that needs no other file, no script and no network."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from rlnlg import methods, sweeps
from rlnlg.report import curves, samples, table
from rlnlg.report.spreadsheet import write_spreadsheets
from rlnlg.training import storage
from rlnlg.training.run import Run
from rlnlg.training.settings import flatten


def write_report(workdir: Path | str, published: table.Published | None = None) -> Path:
    """Writes `report.html` and the CSV files into a run folder or a sweep folder.

    `published` takes the place of the figures that the method gives for its paper.
    """
    folder = Path(workdir)
    summary = sweeps.summarise(folder)
    storage.write_text(folder / "report.html", _page(summary, folder.resolve().name, published))
    write_spreadsheets(summary, folder)
    return folder / "report.html"


def _page(summary: sweeps.Summary, title: str, published: table.Published | None) -> str:
    runs, estimates = summary.begun, summary.estimates
    firsts = {variant: seeds[0] for variant, seeds in runs.items()}
    styles = curves.line_styles(list(runs))
    rows = [row for systems in estimates.values() for row in systems.values()]
    published = table.published_figures(summary) if published is None else published
    return _template().render(
        title=title,
        methods=dict.fromkeys(methods.METHODS[run.config.method] for run in firsts.values()),
        summary=summary,
        row_groups=_row_groups(estimates),
        metrics=list(dict.fromkeys(name for row in [*rows, *published.values()] for name in row)),
        published=published,
        styles=styles,
        shared_colour=curves.SHARED_COLOUR,
        curves=curves.collect(runs),
        settings=_settings(firsts),
        samples={variant: samples.latest_samples(run) for variant, run in firsts.items()},
    )


def _row_groups(estimates: Mapping[str, dict]) -> list[tuple[str | None, dict]]:
    """A system that no variant changes, such as a shared baseline, is shown once, under None."""
    variants = list(estimates.values())
    same = {
        system: row
        for first in variants[:1]
        for system, row in first.items()
        if all(other.get(system) == row for other in variants)
    }
    own = {
        variant: {system: row for system, row in systems.items() if system not in same}
        for variant, systems in estimates.items()
    }
    return [(None, same), *own.items()] if same and all(own.values()) else [*estimates.items()]


def _settings(runs: Mapping[str, Run]) -> dict[str, Any]:
    """What differs between variants or, if there is only one, from the method's defaults."""
    configs = {variant or "this run": run.config for variant, run in runs.items()}
    if len(configs) == 1:
        [config] = configs.values()
        configs["default"] = methods.get_config(config.method)
    flat = {name: _as_texts(flatten(config)) for name, config in configs.items()}
    keys = sorted({key for config in flat.values() for key in config} - {"seed"})
    values = {key: [config.get(key, "") for config in flat.values()] for key in keys}
    return {
        "columns": list(flat),
        "differing": {key: row for key, row in values.items() if len(set(row)) > 1},
        "common": {key: row[0] for key, row in values.items() if len(set(row)) == 1},
    }


def _as_texts(settings: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in settings.items()
    }


def _picture(svg: str) -> str:
    """As the source of an `img`, where a browser runs no script and loads nothing."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode(errors="replace")).decode()


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlnlg.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        around_answer=samples.around_answer,
        estimate_text=table.estimate_text,
        number_text=table.number_text,
        picture=_picture,
        plot=curves.plot,
        word_diff=samples.word_diff,
    )
    return environment.get_template("page.html")
