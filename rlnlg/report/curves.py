"""Learning curves: a plot for each metric of each stage, with a line for each variant."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from rlnlg.training.run import Run, metric_values

SHARED_COLOUR = "#57606a"

# Okabe and Ito's palette, which the colour-blind can tell apart, less its yellow.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("solid", "dashed", "dotted")  # Both matplotlib and CSS know these names.
_MOST_POINTS = 100
_STYLE: dict = {"svg.fonttype": "none", "svg.hashsalt": "rlnlg", "font.size": 8}

Curve = dict[int, list[float]]  # From a step to each seed's value.


class Line(NamedTuple):
    colour: str
    dashes: str = "solid"


def line_styles(variants: Sequence[str]) -> dict[str, Line]:
    return {
        variant: Line(_COLOURS[i % len(_COLOURS)], _DASHES[i // len(_COLOURS) % len(_DASHES)])
        for i, variant in enumerate(variants)
    }


def collect(runs: Mapping[str, Sequence[Run]]) -> dict[str, dict[str, dict[str, Curve]]]:
    """`{stage: {metric: {variant: curve}}}`, with rewards first and validation next."""
    stages: dict = defaultdict(lambda: defaultdict(lambda: defaultdict(lambda: defaultdict(list))))
    for variant, seeds in runs.items():
        for record in (record for run in seeds for record in run.log("metrics")):
            for metric, value in metric_values(record).items():
                stages[record["stage"]][metric][variant][record["step"]].append(value)
    return {
        stage: {metric: metrics[metric] for metric in sorted(metrics, key=_importance)}
        for stage, metrics in stages.items()
    }


def plot(curves: Mapping[str, Curve], styles: Mapping[str, Line]) -> str:
    """As SVG. A line is the mean over seeds, and its band their range."""
    first, *others = curves.values()
    if others and all(curve == first for curve in others):
        lines = [(first, Line(SHARED_COLOUR))]
    else:
        lines = [(curve, styles[variant]) for variant, curve in curves.items()]
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(3.3, 1.9))
        axes = figure.add_axes((0.16, 0.13, 0.8, 0.79))
        for curve, (colour, dashes) in lines:
            steps, low, mean, high = _thinned(curve)
            axes.fill_between(steps, low, high, color=colour, alpha=0.13, linewidth=0)
            marker = "." if len(steps) <= 12 else ""
            axes.plot(steps, mean, color=colour, linestyle=dashes, linewidth=1.3, marker=marker)
        axes.spines[["top", "right"]].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.grid(axis="y", color="#eaeef2")
        figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
    return svg.getvalue()


def _thinned(curve: Curve) -> np.ndarray:
    """Rows of steps, lows, means and highs. A long curve is averaged over stretches."""
    points = np.array(
        [(step, min(seeds), np.mean(seeds), max(seeds)) for step, seeds in sorted(curve.items())]
    )
    stretches = np.array_split(points, min(len(points), _MOST_POINTS))
    return np.array([stretch.mean(axis=0) for stretch in stretches]).T


def _importance(metric: str) -> tuple[bool, bool, str]:
    return not metric.startswith("reward"), not metric.startswith("validation"), metric
