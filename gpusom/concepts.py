"""The agents' maps, the topics of their games, and each agent's BMU for each topic."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import torch

from gpusom.kernels import samples
from gpusom.kernels.engine import Engine, Progress
from gpusom.kernels.streams import Purpose, below
from gpusom.maps.training import lattice_of, random_start, schedule_of
from gpusom.runs import Runs
from gpusom.settings import Experiment
from gpusom.stimuli import Palette, palette_of


@dataclass(frozen=True)
class Concepts:
    """Runs that differ only in their game share one *map set*."""

    weights: torch.Tensor  # [map set, agent, node, feature]
    topics: torch.Tensor  # [map set, topic, feature]
    map_set: torch.Tensor  # [run]

    def bmus(self, engine: Engine) -> torch.Tensor:
        """[map set, agent, topic]"""
        found = engine.search(self.weights.flatten(0, 1), self.topics, torch.int16)
        return found.unflatten(0, self.weights.shape[:2])


def map_key(point: Experiment) -> Hashable:
    """Equal for points whose agents have the same maps."""
    return point.seed, point.stimuli, point.map


def form_concepts(runs: Runs, engine: Engine, progress: Progress, weights: torch.Tensor | None = None) -> Concepts:
    """Train the maps, or take weights [run, agent, node, feature] as they are."""
    map_set = torch.arange(len(runs))
    if weights is None:
        pairs = torch.stack([runs.kinds(map_key)[1], runs.repetition], 1)
        distinct, map_set = pairs.unique(dim=0, return_inverse=True)
        runs = runs[torch.zeros_like(distinct[:, 0]).scatter_(0, map_set, torch.arange(len(runs)))]
    order, trained, topics = [], [], []
    for members, palettes in _alike(runs):
        alike = runs[members]
        seen, for_topics = _sources(alike, palettes, engine)
        order.append(members)
        topics.append(_topics(alike, for_topics, palettes[alike.points[0].stimuli], engine))
        if weights is None:
            trained.append(_train(alike, seen, engine, progress, len(alike) / len(runs)))
        else:
            trained.append(weights[members])
    return Concepts(_joined(trained), _joined(topics), torch.cat(order).argsort()[map_set])


def _alike(runs: Runs) -> Iterator[tuple[torch.Tensor, dict[Hashable, Palette]]]:
    """Sets of runs that one kernel call can train: they share a table and a schedule."""
    palettes: dict[Hashable, Palette] = {stimuli: palette_of(stimuli) for stimuli in runs.kinds(lambda p: p.stimuli)[0]}
    kinds, kind = runs.kinds(lambda point: (id(palettes[point.stimuli].table), point.map))
    for members in kind.argsort(stable=True).split(kind.bincount(minlength=len(kinds)).tolist()):
        yield members, palettes


def _sources(runs: Runs, palettes: dict[Hashable, Palette], engine: Engine) -> tuple[samples.Source, samples.Source]:
    """What each agent sees, and what each run's topics are drawn from."""
    first = runs.points[0]
    table, rows = palettes[first.stimuli].table.to(engine.device), len(palettes[first.stimuli].table)
    noise = runs.each(lambda point: palettes[point.stimuli].noise, torch.float64)
    clip = runs.each(lambda point: palettes[point.stimuli].clip, torch.bool)
    aside = first.stimuli.topics if palettes[first.stimuli].observed else 0
    start = below(runs.keys(Purpose.HOLDOUT), rows) * (aside > 0)
    keys = runs.keys(Purpose.TRAINING, first.population.size)
    seen = samples.source(table, keys, (start[:, None] + aside) % rows, rows - aside, noise[:, None], clip[:, None])
    return seen, samples.source(table, runs.keys(Purpose.TOPICS), start, aside or rows, noise, clip)


def _topics(runs: Runs, source: samples.Source, palette: Palette, engine: Engine) -> torch.Tensor:
    count = runs.points[0].stimuli.topics
    if palette.observed:
        return source.table[(source.picks[:, 1:2] + torch.arange(count, device=engine.device)) % source.rows]
    return engine.draw(source, count)


def _train(runs: Runs, seen: samples.Source, engine: Engine, progress: Progress, share: float) -> torch.Tensor:
    settings, agents = runs.points[0].map, runs.points[0].population.size
    lattice = lattice_of(settings)
    weights = random_start(runs.keys(Purpose.START, agents), lattice.nodes, seen.features, engine)
    engine.train(weights, seen, lattice, schedule_of(settings), progress=lambda done: progress(done * share))
    return weights.unflatten(0, (len(runs), agents))


def _joined(parts: list[torch.Tensor]) -> torch.Tensor:
    return parts[0].contiguous() if len(parts) == 1 else torch.cat(parts)
