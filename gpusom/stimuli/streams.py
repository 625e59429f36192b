"""Which stimuli each agent trains on, and which are each run's topics."""

from collections.abc import Mapping
from typing import NamedTuple

import torch

from gpusom.kernels import samples
from gpusom.kernels.engine import Engine
from gpusom.kernels.streams import Purpose, below, mix
from gpusom.settings import Stimuli
from gpusom.settings.runs import Runs
from gpusom.stimuli.stimulus_set import Palette

Palettes = Mapping[Stimuli, Palette]  # those of some runs, all with one table


class Window(NamedTuple):
    """Each run's topics lie in a stretch of each place's rows, which wraps round."""

    base: torch.Tensor  # [place]: its first row
    length: torch.Tensor  # [place]
    first: torch.Tensor  # [run, place]: of the stretch, within the place
    rows: torch.Tensor  # [run, place]: in the stretch
    aside: torch.Tensor  # [run, place]: as many, or 0 if maps train on the topics too


def training_source(
    runs: Runs, palettes: Palettes, agents: torch.Tensor, keys: torch.Tensor, engine: Engine
) -> samples.Source:
    """Streams with keys [run, agent] for these agents, counted within the population."""
    point = runs.points[0]
    palette = palettes[point.stimuli]
    if palette.labels is None:
        return _generated(runs, palettes, keys, engine)
    window = _window(runs, palette)
    group = (
        agents * point.population.communities // point.population.size if point.stimuli.split == "community" else agents
    )
    place = group % len(window.base)
    base, length, aside = (
        window.base[place] + palette.rows * (agents < point.blind),
        window.length[place],
        window.aside[:, place],
    )
    first = (window.first[:, place] + aside) % length
    return samples.source(palette.table.to(engine.device), keys, first, length - aside, base=base, length=length)


def topics_of(runs: Runs, palettes: Palettes, engine: Engine) -> tuple[torch.Tensor, torch.Tensor]:
    """[run, view, topic, feature], and their categories [run, topic]. Places take turns to give a topic."""
    count, palette = runs.points[0].stimuli.topics, palettes[runs.points[0].stimuli]
    if palette.labels is None:
        topics = engine.draw(_generated(runs, palettes, runs.keys(Purpose.TOPICS)[:, None], engine), count)
        return topics[:, None], palette.categorise(topics)
    window, topic = _window(runs, palette), torch.arange(count)
    place, turn, turns = topic % len(window.base), topic // len(window.base), -(-count // len(window.base))
    along = (2 * turn + 1) * window.rows[:, place] // (2 * turns)
    row = window.base[place] + (window.first[:, place] + along) % window.length[place]
    views = palette.table.unflatten(0, (-1, palette.rows))[:, row].transpose(0, 1)
    return views.to(engine.device), palette.labels[row].long().to(engine.device)


def _generated(runs: Runs, palettes: Palettes, keys: torch.Tensor, engine: Engine) -> samples.Source:
    noise = runs.each(lambda point: palettes[point.stimuli].noise, torch.float64)[:, None]
    clip = runs.each(lambda point: palettes[point.stimuli].clip, torch.bool)[:, None]
    return samples.source(palettes[runs.points[0].stimuli].table.to(engine.device), keys, noise=noise, clip=clip)


def _window(runs: Runs, palette: Palette) -> Window:
    stimuli, edges = runs.points[0].stimuli, torch.tensor([*(palette.places or [0]), palette.rows])
    base, length = edges[:-1], edges.diff()
    distinct = length if palette.copies is None else torch.tensor([len(palette.copies) - 1])
    holds_out = stimuli.holdout > 0 and stimuli.kind != "wcs"
    count = (distinct.double() * stimuli.holdout).long().clamp(min=1) if holds_out else distinct
    count = count.clamp(max=-(-stimuli.topics // len(base)))
    first = below(mix(runs.keys(Purpose.HOLDOUT)[:, None], torch.arange(len(base))), distinct)
    last = first + count
    if palette.copies is not None:
        first, last = palette.copies[first], palette.copies[last % distinct] + last // distinct * length
    return Window(base, length, first, last - first, (last - first) * holds_out)
