"""Figures that follow one run, drawn from the tables of `sweeps.traces`."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from gpusom.kernels.lattice import Lattice
from gpusom.maps.training import lattice_of
from gpusom.reports.labels import shorten
from gpusom.reports.nodes import maps_figure, with_hex_colours
from gpusom.reports.style import as_file, as_png, panels, word_colours
from gpusom.sweeps.result import Result, read_table
from gpusom.sweeps.traces import TRACES, trace_file


def shares_figure(shares: pd.DataFrame, spacing: str) -> Figure:
    table = shares.pivot(index="game", columns="word", values="share")[shares["word"].unique()]
    names = [shorten(word) or "others" for word in table.columns]
    with panels(1, 1, 8, 4.6) as (figure, (axes,)):
        colours = [*word_colours()[: len(names) - 1], "0.85"]
        areas = axes.stackplot(table.index, *table.T.to_numpy(), colors=colours)
        axes.set(xlabel="games", ylabel="share of what is said", ylim=(0, 1), xscale=spacing)
        axes.margins(x=0)
        figure.legend(areas[::-1], names[::-1], loc="outside right center", fontsize=8)
    return figure


def network_figure(network: pd.DataFrame) -> Figure:
    by_topic = network.groupby("topic", sort=False)
    with panels(len(by_topic), 3, 3.8, 5) as (figure, all_axes):
        for axes, (topic, agents) in zip(all_axes, by_topic, strict=True):
            places = agents[["x", "y"]].to_numpy()
            lines = [places[[one, other]] for one, others in enumerate(agents["neighbours"]) for other in others]
            words = agents["word"]
            common = words[words != ""].value_counts().index[:8]
            colours = dict(zip(common, word_colours(), strict=False))
            axes.add_collection(LineCollection(lines, colors="0.8", linewidths=0.5, zorder=0))
            axes.scatter(*places.T, c=[colours.get(word, (0.85,) * 3) for word in words], s=min(90, 6000 / len(words)))
            keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours.values()]
            labels = [shorten(word, 12) for word in common]
            axes.legend(keys, labels, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=8)
            axes.set(title=f"Topic {topic}", aspect="equal")
            axes.set_axis_off()
    return figure


def animation(frames: pd.DataFrame, lattice: Lattice) -> bytes:
    """A GIF."""
    images = []
    for game, maps in frames.groupby("game"):
        figure = maps_figure(with_hex_colours(maps), lattice, f"After game {game:,}: CS {maps['cs'].iloc[0]:.2f}")
        images.append(Image.open(io.BytesIO(as_png(figure, dpi=80))).convert("RGB"))
    gif = io.BytesIO()
    waits = [400] * (len(images) - 1) + [3000]
    images[0].save(gif, "GIF", save_all=True, append_images=images[1:], duration=waits, loop=0)
    return gif.getvalue()


def _modes(result: Result, answers: pd.DataFrame) -> Figure:
    from gpusom.reports.munsell import mode_maps  # the survey's code is slow to import
    from gpusom.stimuli.wcs.yardstick import yardstick_at

    plan = result.plan
    populations = {plan.label(point): answers[answers["point"] == point] for point in answers["point"].unique()}
    return mode_maps(yardstick_at(str(plan.base.stimuli.path), plan.base.measures.wcs_languages), populations)


def _plane(result: Result, _: None) -> Figure:
    from gpusom.reports.munsell import information_plane
    from gpusom.stimuli.wcs.yardstick import yardstick_at

    runs = result.runs.rename(columns=lambda name: name.removeprefix("wcs_"))
    systems = {result.plan.label(k): runs[runs["point"] == k] for k in result.summary["point"][:10]}
    base = result.plan.base
    return information_plane(yardstick_at(str(base.stimuli.path), base.measures.wcs_languages), systems)


class RunPlot(NamedTuple):
    file: str
    caption: str
    draw: Callable[[Result, Any], Figure | bytes]  # from the result, and the trace of the same name if there is one


# What `study.figures` can name.
RUN_PLOTS = {
    "shares": RunPlot(
        "shares.png",
        "The words' shares in the first run.",
        lambda result, shares: shares_figure(shares, result.plan.base.measures.spacing),
    ),
    "network": RunPlot(
        "network.png", "Who says what at the end of the first run.", lambda _, network: network_figure(network)
    ),
    "animation": RunPlot(
        "animation.gif",
        "Two agents' maps in the first run.",
        lambda result, frames: animation(frames, lattice_of(result.plan.base.map)),
    ),
    "modes": RunPlot("modes.png", "Each point's first run, beside its nearest human language.", _modes),
    "plane": RunPlot("plane.png", "Every run and every human language on the information plane.", _plane),
}


def drawn(name: str, result: Result, out: Path, kind: str = "png") -> bytes:
    """One of RUN_PLOTS, from what the output folder holds. The animation is always a GIF."""
    made = RUN_PLOTS[name].draw(result, read_table(trace_file(out, name)) if name in TRACES else None)
    if isinstance(made, bytes):
        return made
    return as_png(made) if kind == "png" else as_file(made, kind)
