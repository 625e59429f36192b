"""Draw a game's picture of what its agents have learnt."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpusom.reports.style import panels, word_colours
from gpusom.sweeps.pictures import STRIP

MOST_NAMED = 16
MOST_OUTLINED = 120  # tiles in a row
WORDLESS = "white"


def tiles_figure(tiles: pd.DataFrame) -> Figure:
    """One point's rows of `Result.pictures`: a row of tiles for each agent, and a colour for each word."""
    spoken = tiles[tiles["word"] != ""]
    extents = (spoken["right"] - spoken["left"]).groupby(spoken["word"]).sum().sort_values(ascending=False)
    palette = word_colours()
    colours = dict(zip(extents.index, palette, strict=False))
    rare = "0.85"
    faces = [
        colour or colours.get(word, rare if word else WORDLESS)
        for word, colour in zip(tiles["word"], tiles["colour"], strict=True)
    ]
    top = tiles["agent"] - np.where(tiles["agent"] == STRIP, 0.9, 0.45)
    bottom = tiles["agent"] + np.where(tiles["agent"] == STRIP, 0.2, 0.45)
    corners = [(tiles["left"], top), (tiles["right"], top), (tiles["right"], bottom), (tiles["left"], bottom)]
    outlined = tiles["agent"].value_counts().max() <= MOST_OUTLINED
    with panels(1, 1, 9, 4.6) as (figure, (axes,)):
        shapes: Any = np.array(corners).transpose(2, 0, 1)
        edges = "white" if outlined else "face"
        axes.add_collection(PolyCollection(shapes, facecolors=faces, edgecolors=edges, linewidths=0.4))
        axes.set(xlabel=tiles["axis"].iloc[0], ylabel="agent")
        axes.set(xlim=(tiles["left"].min(), tiles["right"].max()), ylim=(bottom.max(), top.min()))
        axes.set_yticks(range(0, tiles["agent"].max() + 1, 2))
        named = spoken[spoken["word"].isin(extents.index[:MOST_NAMED])].groupby("word")["left"].median().sort_values()
        keys = [Patch(color=colours[word], label=word) for word in named.index]
        keys += [Patch(color=rare, label="rarer words")] * (len(extents) > len(palette))
        title = f"{len(named)} of {len(extents)} words" if len(extents) > len(named) else None
        figure.legend(handles=keys, title=title, loc="outside right upper", fontsize=8)
    return figure
