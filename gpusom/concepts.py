"""The agents' maps, the topics of their games, and each agent's BMU for each topic."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch

from gpusom.kernels import samples
from gpusom.kernels.engine import Engine, Progress
from gpusom.kernels.streams import Purpose, below
from gpusom.maps.training import lattice_of, random_start, schedule_of
from gpusom.runs import Runs
from gpusom.settings import Experiment, Map
from gpusom.stimuli import Palette, palette_of

FAR = 1e12  # the weights of nodes that an agent does not have


def lay_nodes(settings: Map, side: int) -> torch.Tensor:
    """The corner of the lattice that a layman has."""
    return torch.arange(settings.rows * settings.cols).view(settings.rows, -1)[:side, :side].flatten()


def map_key(point: Experiment) -> Hashable:
    """Equal for points whose agents have the same maps."""
    population = point.population
    density = population.lay and (population.lay, population.lay_side)
    return point.seed, point.stimuli, point.map, population.maps, density, population.free if population.turnover else 0


@dataclass
class Concepts:
    """Runs that differ only in their game share one *map set*."""

    engine: Engine
    sets: Runs  # a run of each map set
    map_set: torch.Tensor  # [run]
    weights: torch.Tensor  # [map set, agent, node, feature]
    topics: torch.Tensor  # [map set, topic, feature]
    categories: torch.Tensor  # [map set, topic]

    @classmethod
    def form(cls, runs: Runs, engine: Engine, progress: Progress, weights: torch.Tensor | None = None) -> Self:
        """Train the maps, or take weights [run, agent, node, feature] as they are."""
        sets, map_set = runs, torch.arange(len(runs))
        if weights is None:
            kind, repetition = runs.kinds(map_key)[1], runs.repetition.unique(return_inverse=True)[1]
            distinct, map_set = (kind * len(runs) + repetition).unique(return_inverse=True)
            sets = runs[torch.zeros_like(distinct).scatter_(0, map_set, torch.arange(len(runs)))]
            weights = _train(sets, torch.arange(runs.points[0].population.size), engine, progress)
            _coarsen(sets, weights, engine)
        found = [(members, *_topics(sets[members], palettes, engine)) for members, palettes in _alike(sets)]
        members, topics, categories = zip(*found, strict=True)
        return cls(engine, sets, map_set, weights, _in_order(members, topics), _in_order(members, categories))

    @cached_property
    def bmus(self) -> torch.Tensor:
        """[map set, agent, topic]"""
        return self._search()

    def _search(self) -> torch.Tensor:
        found = self.engine.search(self.weights.flatten(0, 1), self.topics, torch.int16)
        return found.unflatten(0, self.weights.shape[:2])

    def search_again(self) -> None:
        """After the weights have changed."""
        if "bmus" in vars(self):
            self.bmus.copy_(self._search())

    def welcome(self, agent: torch.Tensor, newcomer: int) -> None:
        """In each map set, agent [map set] gets the fresh map of the newcomer with this number."""
        every, size = torch.arange(len(self.sets)), self.weights.shape[1]
        fresh = _train(self.sets, torch.tensor([size + newcomer]), self.engine, lambda _: None)[:, 0].contiguous()
        self.bmus[every, agent] = self.engine.search(fresh, self.topics, torch.int16)
        self.weights[every, agent] = fresh


def _alike(runs: Runs) -> Iterator[tuple[torch.Tensor, dict[Hashable, Palette]]]:
    """Sets of runs that one kernel call can train: they share a table and a schedule."""
    palettes: dict[Hashable, Palette] = {stimuli: palette_of(stimuli) for stimuli in runs.kinds(lambda p: p.stimuli)[0]}
    kinds, kind = runs.kinds(lambda point: (id(palettes[point.stimuli].table), point.map, point.population.maps))
    for members in kind.argsort(stable=True).split(kind.bincount(minlength=len(kinds)).tolist()):
        yield members, palettes


def _source(
    runs: Runs, palettes: dict[Hashable, Palette], keys: torch.Tensor, topics: bool, engine: Engine
) -> samples.Source:
    """Streams with keys [run, k]: of the run's topics, or of all else."""
    first = runs.points[0].stimuli
    table, rows = palettes[first].table.to(engine.device), len(palettes[first].table)
    noise = runs.each(lambda point: palettes[point.stimuli].noise, torch.float64)[:, None]
    clip = runs.each(lambda point: palettes[point.stimuli].clip, torch.bool)[:, None]
    aside = first.topics if palettes[first].observed else 0
    start = below(runs.keys(Purpose.HOLDOUT), rows)[:, None] * (aside > 0)
    if topics:
        return samples.source(table, keys, start, aside or rows, noise, clip)
    return samples.source(table, keys, (start + aside) % rows, rows - aside, noise, clip)


def _topics(runs: Runs, palettes: dict[Hashable, Palette], engine: Engine) -> tuple[torch.Tensor, torch.Tensor]:
    stimuli = runs.points[0].stimuli
    source = _source(runs, palettes, runs.keys(Purpose.TOPICS)[:, None], True, engine)
    if palettes[stimuli].observed:
        topics = source.table[(source.picks[:, 1:2] + torch.arange(stimuli.topics, device=engine.device)) % source.rows]
    else:
        topics = engine.draw(source, stimuli.topics)
    return topics, palettes[stimuli].categorise(topics)


def _train(runs: Runs, agents: torch.Tensor, engine: Engine, progress: Progress) -> torch.Tensor:
    """[run, agent, node, feature] for the agents with these numbers."""
    order, trained = [], []
    for members, palettes in _alike(runs):
        alike, share = runs[members], len(members) / len(runs)
        settings = alike.points[0]
        lattice, own = lattice_of(settings.map), agents[:1] * 0 if settings.population.maps == "shared" else agents
        seen = _source(alike, palettes, alike.keys(Purpose.TRAINING, own), False, engine)
        weights = random_start(alike.keys(Purpose.START, own), lattice.nodes, seen.features, engine)
        engine.train(
            weights, seen, lattice, schedule_of(settings.map), progress=lambda done, s=share: progress(done * s)
        )  # type: ignore[misc]
        order.append(members)
        trained.append(weights.unflatten(0, (len(alike), -1)).expand(-1, len(agents), -1, -1))
    return _in_order(order, trained)


def _coarsen(runs: Runs, weights: torch.Tensor, engine: Engine) -> None:
    """Give the laymen their smaller maps, with σ shrunk in proportion."""
    kinds, kind = runs.kinds(lambda point: (point.population.lay, point.population.lay_side, point.map))
    for number, (laymen, side, full) in enumerate(kinds):
        if laymen:
            members, scale = (kind == number).nonzero()[:, 0], min(1, side / max(full.rows, full.cols))
            small = {"rows": min(side, full.rows), "cols": min(side, full.cols)}
            small |= {name: max(1e-6, full[name] * scale) for name in ("sigma_start", "sigma_end")}
            coarse = replace(runs[members], points=[point.replace({"map": small}) for point in runs[members].points])
            maps = torch.full_like(weights[members, :laymen], FAR)
            maps[:, :, lay_nodes(full, side)] = _train(coarse, torch.arange(laymen), engine, lambda _: None)
            weights[members, :laymen] = maps


def _in_order(members: Sequence[torch.Tensor], parts: Sequence[torch.Tensor]) -> torch.Tensor:
    return parts[0].contiguous() if len(parts) == 1 else torch.cat(list(parts))[torch.cat(list(members)).argsort()]
