"""Figures that follow one run: the words' shares, who says what, and maps as their words settle."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from gpusom.agents.population.networks import edges_of
from gpusom.errors import GpusomError
from gpusom.kernels.streams import Purpose
from gpusom.maps.training import lattice_of
from gpusom.measures.success import times_of
from gpusom.reports.munsell import information_plane, mode_maps
from gpusom.reports.nodes import maps_figure
from gpusom.reports.style import as_png, panels, shorten
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs
from gpusom.simulation.simulation import Simulation
from gpusom.stimuli.wcs.yardstick import yardstick_at
from gpusom.sweeps.collector import maps_table
from gpusom.sweeps.part import map_snapshot
from gpusom.sweeps.result import Result

MOST_WORDS = 18
MOST_AGENTS = 2500
FRAMES = 24


def word_shares(experiment: Experiment) -> Figure:
    """Each word's share of all that the agents would say, over the experiment's first run."""
    simulation = _first_run(experiment)
    shares = {}
    for time in times_of(experiment).tolist():
        words, counts = simulation.advance(time - simulation.played).names().cpu().unique(return_counts=True)
        shares[time] = pd.Series((counts / counts.sum()).numpy(), words.numpy())
    table = pd.DataFrame(shares).T.fillna(0).drop(columns=-1, errors="ignore")
    shown = table.max().nlargest(MOST_WORDS).index.sort_values()
    names = [*(shorten(simulation.spell(word)) for word in shown), "others"]
    with panels(1, 1, 8, 4.6) as (figure, (axes,)):
        colours = [*_colours(len(shown)), "0.85"]
        areas = axes.stackplot(
            table.index, *table[shown].T.to_numpy(), table.drop(columns=shown).sum(axis=1), colors=colours
        )
        axes.set(xlabel="games", ylabel="share of what is said", ylim=(0, 1), xscale=experiment.measures.spacing)
        axes.margins(x=0)
        figure.legend(areas[::-1], names[::-1], loc="outside right center", fontsize=8)
    return figure


def who_says_what(simulation: Simulation, run: int = 0, topics: Sequence[int] | None = None) -> Figure:
    """The network, with each agent coloured by its word for a topic; by default, for three categories."""
    point = simulation.runs.settings_of(run)
    names = simulation.names()[run].cpu()
    if len(names) > MOST_AGENTS:
        raise GpusomError(f"a network of up to {MOST_AGENTS:,} agents can be drawn, not {len(names):,}")
    if topics is None:
        topics = np.unique(simulation.categories[run].cpu().numpy(), return_index=True)[1][:3].tolist()
    places, edges = _layout(point, int(simulation.runs.keys(Purpose.NETWORK)[run]) % 2**64)
    with panels(len(topics), 3, 3.8, 4.4) as (figure, all_axes):
        for axes, topic in zip(all_axes, topics, strict=True):
            words = pd.Series(names[:, topic].numpy())
            common = words[words >= 0].value_counts().index[:8]
            colours = dict(zip(common, _colours(len(common)), strict=True))
            axes.add_collection(LineCollection(list(places[edges]), colors="0.8", linewidths=0.5, zorder=0))
            axes.scatter(*places.T, c=[colours.get(word, (0.85,) * 3) for word in words], s=min(90, 6000 / len(words)))
            keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours.values()]
            labels = [shorten(simulation.spell(word, run), 12) for word in common]
            axes.legend(keys, labels, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=8)
            axes.set(title=f"Topic {topic}", aspect="equal")
            axes.set_axis_off()
    return figure


def maps_animation(experiment: Experiment) -> bytes:
    """A GIF of two agents' maps in the experiment's first run, at logarithmic times."""
    simulation = _first_run(experiment)
    frames = []
    for time in times_of(experiment.replace({"measures.times": FRAMES, "measures.spacing": "log"})).tolist():
        maps = maps_table(map_snapshot(simulation.advance(time - simulation.played)), experiment)
        figure = maps_figure(maps, lattice_of(experiment.map))
        figure.suptitle(f"After game {time:,}: CS {float(simulation.cs):.2f}")
        frames.append(Image.open(io.BytesIO(as_png(figure, dpi=80))).convert("RGB"))
    gif = io.BytesIO()
    waits = [400] * (len(frames) - 1) + [3000]
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=waits, loop=0)
    return gif.getvalue()


def _modes(result: Result) -> Figure:
    plan = result.plan
    path = str(result.plan.base.stimuli.path)
    answers = {
        plan.label(k): _first_run(plan.points[k]).advance().take_survey(path) for k in result.summary["point"][:8]
    }
    return mode_maps(yardstick_at(path), answers)


def _plane(result: Result) -> Figure:
    runs = result.runs.rename(columns=lambda name: name.removeprefix("wcs_"))
    systems = {result.plan.label(k): runs[runs["point"] == k] for k in result.summary["point"][:10]}
    return information_plane(yardstick_at(str(result.plan.base.stimuli.path)), systems)


# What `study.figures` can name: the file, its caption, and how to make it.
RUN_PLOTS: dict[str, tuple[str, str, Callable[[Result], Figure | bytes]]] = {
    "shares": ("shares.png", "The words' shares in the first run.", lambda result: word_shares(result.plan.base)),
    "network": (
        "network.png",
        "Who says what at the end of the first run.",
        lambda result: who_says_what(_first_run(result.plan.base).advance()),
    ),
    "animation": (
        "animation.gif",
        "Two agents' maps in the first run.",
        lambda result: maps_animation(result.plan.base),
    ),
    "modes": ("modes.png", "Each point's first run, beside its nearest human language.", _modes),
    "plane": ("plane.png", "Every run and every human language on the information plane.", _plane),
}


def _first_run(experiment: Experiment) -> Simulation:
    return Simulation(Runs.of(experiment.replace({"repetitions": 1, "measures.curves": []})))


def _colours(count: int) -> list[Any]:
    """Strong ones first, and no grey."""
    colours: Any = matplotlib.colormaps["tab20"](np.arange(20))[:, :3]
    return [tuple(colours[k]) for k in (*range(0, 20, 2), *range(1, 20, 2)) if k not in (14, 15)][:count]


def _layout(point: Experiment, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """[agent, 2] and [edge, 2]. Communities are drawn as rings, without edges."""
    population = point.population
    network = population.network_kind
    agent = np.arange(point.population.size)
    edges = edges_of(population, seed) if network.has_lists else np.zeros((0, 2), int)
    turns = np.exp(2j * np.pi * agent / len(agent))
    if network.has_communities:
        count = population.communities
        turns = np.exp(2j * np.pi * (agent * count // len(agent) + 0.5) / count) + min(0.7, 2 / count) * turns**count
    places = np.stack([turns.real, turns.imag], 1)
    if network.is_square:
        places = np.stack(np.divmod(agent, round(len(agent) ** 0.5)), 1)
        edges = edges[abs(places[edges[:, 0]] - places[edges[:, 1]]).sum(1) == 1]
    elif network.has_hubs:
        import networkx

        found = networkx.spring_layout(networkx.Graph(edges.tolist()), seed=0)
        places = np.array([found[k] for k in agent])
    return places, edges
