"""Draw maps node by node, as hexagons or squares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from gpusom.kernels.lattice import Lattice
from gpusom.reports.style import panels

MOST_LABELS = 900
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


def draw_cells(axes: Any, lattice: Lattice, **options: Any) -> PolyCollection:
    sides = 6 if lattice.hexagonal else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    corners = np.stack([np.cos(angles), np.sin(angles)], 1) / (2 * np.cos(np.pi / sides))
    outlines: Any = lattice.positions()[:, None] + corners
    cells = PolyCollection(outlines, edgecolors="0.6", linewidths=0.4 if lattice.nodes <= MOST_LABELS else 0, **options)
    axes.add_collection(cells)
    left, top = outlines.min((0, 1)) - 0.05
    right, bottom = outlines.max((0, 1)) + 0.05
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
    return cells


def draw_words(axes: Any, lattice: Lattice, colours: np.ndarray, words: Sequence[str]) -> None:
    """Each node in its colour, with its word on it."""
    draw_cells(axes, lattice, facecolors=colours)
    draw_labels(axes, lattice, colours, words)


def draw_labels(axes: Any, lattice: Lattice, colours: np.ndarray, words: Sequence[str]) -> None:
    """In black or white, whichever shows on the node's colour."""
    if lattice.nodes <= MOST_LABELS:
        size = min(11, 64 / max(lattice.cols, lattice.rows * 0.66))
        for (x, y), word, light in zip(lattice.positions(), words, colours @ LUMINANCE > 0.45, strict=True):
            if word:
                colour = "black" if light else "white"
                axes.text(x, y, word, ha="center", va="center", size=size, color=colour, in_layout=False)


def maps_figure(maps: pd.DataFrame, lattice: Lattice) -> Figure:
    """The paper's Figure 3."""
    height = float(np.clip(4.6 * lattice.rows / lattice.cols * 0.87, 1.5, 6))
    with panels(2, 2, 4.6, height) as (figure, both):
        for axes, (agent, nodes) in zip(both, maps.groupby("agent"), strict=True):
            draw_words(axes, lattice, nodes[["red", "green", "blue"]].to_numpy(), list(nodes["word"]))
            axes.set_title(f"Agent {agent}")
    return figure
