"""Draws a result's curves."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from ....drivers.files import signed, write_whole
from .results import Plot


def save_plot(plot: Plot, path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, (x, y) in plot.curves.items():
        axes.plot(x, y, marker=".", label=name)
    axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(png := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    write_whole(path, signed(png.getvalue()))
