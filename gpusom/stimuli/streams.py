"""Which stimuli each agent trains on, and which are each run's topics."""

from collections.abc import Mapping
from typing import NamedTuple

import torch

from gpusom.kernels import samples
from gpusom.kernels.compiler.primitives import scaled
from gpusom.kernels.engine import Engine
from gpusom.kernels.streams import Purpose, mix
from gpusom.settings import Stimuli
from gpusom.settings.runs import Runs
from gpusom.stimuli.stimulus_set import StimulusSet

StimulusSets = Mapping[Stimuli, StimulusSet]  # those of some runs, all with one table


class Window(NamedTuple):
    """Each run's topics lie in a stretch of each place's rows, which wraps round."""

    base: torch.Tensor  # [place]: its first row
    length: torch.Tensor  # [place]
    first: torch.Tensor  # [run, place]: of the stretch, within the place
    rows: torch.Tensor  # [run, place]: in the stretch
    aside: torch.Tensor  # [run, place]: as many, or 0 if maps train on the topics too


def training_source(
    runs: Runs, stimulus_sets: StimulusSets, agents: torch.Tensor, keys: torch.Tensor, engine: Engine
) -> samples.Source:
    """Streams with keys [run, agent] for these agents, counted within the population."""
    point = runs.points[0]
    stimulus_set = stimulus_sets[point.stimuli]
    if stimulus_set.labels is None:
        return _generated(runs, stimulus_sets, keys, engine)
    window = _window(runs, stimulus_set)
    group = agents * point.population.communities // point.population.size if point.stimuli.by_community else agents
    place = group % len(window.base)
    base = window.base[place] + stimulus_set.rows * (agents < point.blind)
    length = window.length[place]
    aside = window.aside[:, place]
    first = (window.first[:, place] + aside) % length
    return samples.source(stimulus_set.table.to(engine.device), keys, first, length - aside, base=base, length=length)


def topics_of(runs: Runs, stimulus_sets: StimulusSets, engine: Engine) -> tuple[torch.Tensor, torch.Tensor]:
    """[run, view, topic, feature], and their categories [run, topic]. Places take turns to give a topic."""
    count = runs.points[0].stimuli.topics
    stimulus_set = stimulus_sets[runs.points[0].stimuli]
    if stimulus_set.labels is None:
        topics = engine.draw(_generated(runs, stimulus_sets, runs.keys(Purpose.TOPICS)[:, None], engine), count)
        return topics[:, None], stimulus_set.categorise(topics)
    window = _window(runs, stimulus_set)
    topic = torch.arange(count)
    place = topic % len(window.base)
    turn = topic // len(window.base)
    turns = -(-count // len(window.base))
    along = (2 * turn + 1) * window.rows[:, place] // (2 * turns)
    row = window.base[place] + (window.first[:, place] + along) % window.length[place]
    views = stimulus_set.table.unflatten(0, (-1, stimulus_set.rows))[:, row].transpose(0, 1)
    return views.to(engine.device), stimulus_set.labels[row].long().to(engine.device)


def _generated(runs: Runs, stimulus_sets: StimulusSets, keys: torch.Tensor, engine: Engine) -> samples.Source:
    noise = runs.each(lambda point: stimulus_sets[point.stimuli].noise, torch.float64)[:, None]
    clip = runs.each(lambda point: stimulus_sets[point.stimuli].clip, torch.bool)[:, None]
    return samples.source(stimulus_sets[runs.points[0].stimuli].table.to(engine.device), keys, noise=noise, clip=clip)


def _window(runs: Runs, stimulus_set: StimulusSet) -> Window:
    stimuli = runs.points[0].stimuli
    edges = torch.tensor([*(stimulus_set.places or [0]), stimulus_set.rows])
    base = edges[:-1]
    length = edges.diff()
    distinct = length if stimulus_set.copies is None else torch.tensor([len(stimulus_set.copies) - 1])
    holds_out = stimuli.holdout > 0 and stimuli.source.holds_out
    count = (distinct.double() * stimuli.holdout).long().clamp(min=1) if holds_out else distinct
    count = count.clamp(max=-(-stimuli.topics // len(base)))
    first = scaled(mix(runs.keys(Purpose.HOLDOUT)[:, None], torch.arange(len(base))), distinct)
    last = first + count
    if stimulus_set.copies is not None:
        first = stimulus_set.copies[first]
        last = stimulus_set.copies[last % distinct] + last // distinct * length
    return Window(base, length, first, last - first, (last - first) * holds_out)
