"""Draw maps node by node, as hexagons or squares."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from gpusom.kernels.lattice import Lattice
from gpusom.reports.labels import short_texts
from gpusom.reports.style import panels
from gpusom.sweeps.pictures import as_hex
from gpusom.sweeps.result import Result

MOST_LABELS = 900
MOST_WORDS_ACROSS = 20
MOST_WORDS = 60  # on a map that is larger than that
LONGEST_WORD = 9
CELL = 0.46  # inches: room for six letters
TITLE = 0.35  # inches
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


def corners_of(lattice: Lattice) -> np.ndarray:
    """[corner, 2]: of a node's cell, from its centre."""
    sides = 6 if lattice.hexagonal else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    return np.stack([np.cos(angles), np.sin(angles)], 1) / (2 * np.cos(np.pi / sides))


def draw_cells(axes: Any, lattice: Lattice, **options: Any) -> PolyCollection:
    outlines: Any = lattice.positions()[:, None] + corners_of(lattice)
    cells = PolyCollection(outlines, edgecolors="0.6", linewidths=0.4 if lattice.nodes <= MOST_LABELS else 0, **options)
    axes.add_collection(cells)
    left, top = outlines.min((0, 1)) - 0.05
    right, bottom = outlines.max((0, 1)) + 0.05
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xticks=[], yticks=[])
    axes.set_axis_off()
    return cells


def draw_labels(axes: Any, lattice: Lattice, colours: np.ndarray, words: Sequence[str]) -> None:
    """In black or white, whichever shows on the node's colour."""
    if lattice.nodes <= MOST_LABELS:
        size = min(11, 64 / max(lattice.cols, lattice.rows * 0.66))
        for (x, y), word, light in zip(lattice.positions(), words, colours @ LUMINANCE > 0.45, strict=True):
            if word:
                colour = "black" if light else "white"
                axes.text(x, y, word, ha="center", va="center", size=size, color=colour, in_layout=False)


def maps_figure(nodes: pd.DataFrame, lattice: Lattice, title: str = "") -> Figure:
    """The paper's Figure 3, from one point's rows of `Result.point_maps`."""
    extent = np.ptp(lattice.positions(), axis=0) + 1.2
    inches = CELL if has_word_on_every_node(lattice) else 6 / extent.max()
    beside = 0.2 if has_word_on_every_node(lattice) else 0.7  # for words at the edge
    width, height = np.maximum(inches * extent + (beside, 0), (2, 0.6))
    above = 2 * TITLE if title else TITLE
    # Laid out by hand, which halves the time of a figure that every run gets.
    with panels(2, 2 if width < 7 else 1, width, height + above, layout="none") as (figure, both):
        whole = figure.get_figheight()
        figure.subplots_adjust(
            left=0, right=1, bottom=0.1 / whole, top=1 - above / whole, wspace=0, hspace=above / height
        )
        figure.suptitle(title, y=1 - 0.1 / whole)
        for axes, (agent, own) in zip(both, nodes.groupby("agent"), strict=True):
            colours = to_rgba_array(own["colour"].to_list())[:, :3]
            draw_cells(axes, lattice, facecolors=colours)
            _draw_words(axes, lattice, colours, own["word"].to_list())
            axes.set_title(f"Agent {agent}")
    return figure


def nodes_of(result: Result) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each point whose maps were kept, and their nodes. Release 0.1.0 kept only the first point's."""
    kept = dict(iter(result.point_maps.groupby("point"))) if len(result.point_maps) else {}
    if len(result.maps) and 0 not in kept:
        yield 0, with_hex_colours(result.maps)
    yield from kept.items()  # type: ignore[misc]


def with_hex_colours(maps: pd.DataFrame) -> pd.DataFrame:
    return maps.assign(colour=as_hex(maps[["red", "green", "blue"]].to_numpy()))


def has_word_on_every_node(lattice: Lattice) -> bool:
    return max(lattice.rows, lattice.cols) <= MOST_WORDS_ACROSS


def labels_of(lattice: Lattice, words: Sequence[str]) -> dict[int, str]:
    """What is written on which node."""
    labelled = [node for node, word in enumerate(words) if word]
    if not has_word_on_every_node(lattice):
        labelled = _central_nodes(lattice, np.array(words, object))
    return dict(zip(labelled, short_texts([words[node] for node in labelled], LONGEST_WORD), strict=True))


def _central_nodes(lattice: Lattice, words: np.ndarray) -> list[int]:
    """One amid the nodes of each word, unless the label of a commoner word is in the way."""
    positions = lattice.positions()
    room = np.array([0.17, 0.06]) * positions.max()  # that a label takes
    central: list[int] = []
    for word, _ in Counter(filter(None, words)).most_common(MOST_WORDS):
        own = np.flatnonzero(words == word)
        node = int(own[np.linalg.norm(positions[own] - np.median(positions[own], 0), axis=1).argmin()])
        if (abs(positions[central] - positions[node]) > room).any(1).all():
            central.append(node)
    return central


def _draw_words(axes: Any, lattice: Lattice, colours: np.ndarray, words: list[str]) -> None:
    positions = lattice.positions()
    box = None if has_word_on_every_node(lattice) else {"color": "white", "alpha": 0.85, "pad": 1.5, "lw": 0}
    for node, text in labels_of(lattice, words).items():
        size = 9 if box else min(9, 46 / len(text))
        colour = "black" if box or colours[node] @ LUMINANCE > 0.45 else "white"
        axes.text(*positions[node], text, size=size, color=colour, bbox=box, ha="center", va="center", in_layout=False)
