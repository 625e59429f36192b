"""What all figures share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text

from gpusom.reports.fonts import make_legible

STYLE: Any = {
    "text.parse_math": False,  # users' text stays text
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.hashsalt": "gpusom",
}


class NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return as_png(self, dpi=100)


@contextmanager
def panels(
    count: int, across: int, width: float, height: float, layout: Any = "constrained", **options: Any
) -> Iterator[tuple[Figure, list[Any]]]:
    """A figure with `count` panels of this size in inches, drawn in gpusom's style."""
    across = min(count, across)
    down = -(-count // across)
    with matplotlib.rc_context(STYLE):
        figure = NotebookFigure(figsize=(width * across, height * down), layout=layout)
        axes = list(figure.subplots(down, across, squeeze=False, **options).flat)
        for spare in axes[count:]:
            spare.remove()
        yield figure, axes[:count]
        # A log axis writes its numbers as formulas, which this style does not parse.
        for axis in (axis for each in figure.axes for axis in (each.xaxis, each.yaxis) if axis.get_scale() == "log"):
            axis.set_major_formatter("{x:,.10g}")
            axis.set_minor_formatter("")
        # This also makes the ticks, which would else be made in the style of whoever saves the figure.
        for text in figure.findobj(Text):
            make_legible(text)


def word_colours() -> list[Any]:
    """Strong ones first, and no grey."""
    paired: Any = matplotlib.colormaps["tab20"](np.arange(20))
    further: Any = matplotlib.colormaps["tab20b"](np.arange(20))
    colours = [*paired[::2], *paired[1::2], *further[::2], *further[1::2], *matplotlib.colormaps["Set2"](range(8))]
    return [tuple(colour[:3]) for colour in colours if np.ptp(colour[:3]) > 0.05]


def as_png(figure: Figure, dpi: int = 120) -> bytes:
    return as_file(figure, "png", dpi=dpi, pil_kwargs={"compress_level": 3})


def as_file(figure: Figure, kind: str, dpi: int = 300, **options: Any) -> bytes:
    """A PNG, PDF or SVG. It carries no date, so the same figure gives the same bytes."""
    buffer = io.BytesIO()
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind)
    with matplotlib.rc_context(STYLE):
        figure.savefig(buffer, format=kind, metadata=undated, dpi=dpi, **options)
    return buffer.getvalue()
