"""The agents' maps, the topics of their games, and each agent's BMU for each topic."""

import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import torch

from gpusom.agents.domains import by_domain, end_to_end, numbered_through
from gpusom.agents.kept_maps import unless_kept
from gpusom.kernels import cap, samples
from gpusom.kernels.engine import Engine, Progress
from gpusom.kernels.streams import Purpose
from gpusom.maps.training import lattice_of, random_start, sample_bytes, schedule_of
from gpusom.settings import Experiment, Map
from gpusom.settings.keys import map_key
from gpusom.settings.runs import Runs
from gpusom.stimuli import stimulus_set_of
from gpusom.stimuli.streams import StimulusSets, topics_of, training_source

FAR = 1e12  # the weights of nodes that an agent does not have
STORED = 1 << 23  # numbers in the samples of the maps that need them all at once
# Streams of stimuli read these for each map, or not at all. In all else, their maps must agree.
PER_MAP = ("seed", "stimuli.noise", "stimuli.clip", "population.committed", "population.laymen", "population.lay_side")
SCHEDULE = ("map.sigma_start", "map.sigma_end", "map.rate_start", "map.rate_end")  # which they do not read either


def lay_nodes(settings: Map, side: int) -> torch.Tensor:
    """The corner of the lattice that a layman has."""
    return torch.arange(settings.rows * settings.cols).view(settings.rows, -1)[:side, :side].flatten()


@dataclass
class Concepts:
    """Runs that differ only in their game share one *map set*."""

    engine: Engine
    sets: Runs  # a run of each map set
    map_set: torch.Tensor  # [run]
    weights: torch.Tensor  # [map set, agent, node, feature]
    views: torch.Tensor  # [map set, view, topic, feature]: the topics, and then as the colour-blind see them
    categories: torch.Tensor  # [map set, topic]

    @classmethod
    def form(cls, runs: Runs, engine: Engine, progress: Progress, weights: torch.Tensor | None = None) -> Self:
        """Train the maps, or take weights [run, agent, node, feature] as they are."""
        sets = runs
        map_set = torch.arange(len(runs))
        if weights is None:
            kind = runs.kinds(map_key)[1]
            repetition = runs.repetition.unique(return_inverse=True)[1]
            distinct, map_set = (kind * len(runs) + repetition).unique(return_inverse=True)
            sets = runs[torch.zeros_like(distinct).scatter_(0, map_set, torch.arange(len(runs)))]
            weights = _trained_maps(sets, torch.arange(runs.points[0].population.size), engine, progress)
        domains = by_domain(sets)
        views, categories = zip(*(_topics(domain, engine) for domain in domains), strict=True)
        return cls(engine, sets, map_set, weights, end_to_end(views), numbered_through(categories, domains))

    @property
    def topics(self) -> torch.Tensor:
        """[map set, topic, feature]"""
        return self.views[:, 0]

    @cached_property
    def bmus(self) -> torch.Tensor:
        """[map set, agent, topic]"""
        return self.search(self.views)

    def search(self, views: torch.Tensor) -> torch.Tensor:
        """[map set, agent, stimulus] for stimuli [map set or 1, view, stimulus, feature]."""
        maps = self.weights.flatten(0, 1)
        shape = self.weights.shape[:2]
        tables = 1 if views.shape[1] == 1 else 3
        cap.require(2 * tables * len(maps) * views.shape[2], maps.device, "BMUs for population.size and stimuli.topics")
        found = [
            self.engine.search(maps, view.contiguous(), torch.int16).unflatten(0, shape) for view in views.unbind(1)
        ]
        if len(found) == 1:
            return found[0]
        blind = torch.arange(shape[1]) < self.sets.each(lambda point: point.blind)[:, None]
        return torch.where(blind[..., None].to(maps.device), found[1], found[0])

    def for_each_run(self, runs: Runs) -> "Concepts":
        """The same, with a map set for each run, so that its maps can change."""
        tensors = (tensor[self.map_set] for tensor in (self.weights, self.views, self.categories))
        return Concepts(self.engine, runs, torch.arange(len(runs)), *tensors)

    def search_again(self) -> None:
        """After the weights have changed."""
        if "bmus" in vars(self):
            self.bmus.copy_(self.search(self.views))

    def replace_agent(self, newcomer: int) -> None:
        """In each map set, the oldest agent gets the fresh map of the newcomer with this number."""
        place = newcomer % self.sets.each(lambda point: point.population.free)
        for agent in place.unique().tolist():
            members = (place == agent).nonzero()[:, 0]
            sets = self.sets[members]
            number = torch.tensor([self.weights.shape[1] + newcomer])
            fresh = _trained_maps(sets, torch.tensor([agent]), self.engine, lambda _: None, number)[:, 0].contiguous()
            seen = self.views[members, (agent < sets.each(lambda point: point.blind)).long()]
            self.bmus[members, agent] = self.engine.search(fresh, seen, torch.int16)
            self.weights[members, agent] = fresh


def maps_of_generation(runs: Runs, generation: int, engine: Engine) -> torch.Tensor:
    """[run, agent, node, feature]: fresh maps for all agents of a chain, whose founders are generation 0."""
    agents = torch.arange(runs.points[0].population.size)
    return _trained_maps(runs, agents, engine, lambda _: None, generation * len(agents) + agents)


@unless_kept
def _trained_maps(
    runs: Runs, agents: torch.Tensor, engine: Engine, progress: Progress, births: torch.Tensor | None = None
) -> torch.Tensor:
    """[run, agent, node, feature] for these agents. `births` numbers their random draws, if they are newcomers."""
    births = agents if births is None else births
    domains = by_domain(runs)
    parts = []
    for domain in domains:
        weights = _train(domain, agents, births, engine, _part_of(progress, 1 / len(domains)))
        _coarsen(weights, domain, agents, births, engine)
        parts.append(weights)
    return end_to_end(parts)


def _topics(runs: Runs, engine: Engine) -> tuple[torch.Tensor, torch.Tensor]:
    """Of one domain: [run, view, topic, feature], and their categories [run, topic]."""
    found = [(members, *topics_of(runs[members], stimulus_sets, engine)) for members, stimulus_sets in _alike(runs)]
    members, views, categories = zip(*found, strict=True)
    return _in_order(members, views), _in_order(members, categories)


def _alike(runs: Runs) -> Iterator[tuple[torch.Tensor, StimulusSets]]:
    """Sets of runs that share a table, and all settings of maps but PER_MAP and SCHEDULE. Each is sorted by map."""
    stimulus_sets = {stimuli: stimulus_set_of(stimuli) for stimuli in runs.kinds(lambda point: point.stimuli)[0]}
    kind = runs.kinds(lambda point: (id(stimulus_sets[point.stimuli].table), map_key(point, PER_MAP + SCHEDULE)))[1]
    by_map = runs.kinds(lambda point: point.map)[1].argsort(stable=True)
    for members in by_map[kind[by_map].argsort(stable=True)].split(kind.bincount().tolist()):
        yield members, stimulus_sets


def _train(runs: Runs, agents: torch.Tensor, births: torch.Tensor, engine: Engine, progress: Progress) -> torch.Tensor:
    """Full maps, in one domain."""
    order = []
    trained = []
    for members, stimulus_sets in _alike(runs):
        alike = runs[members]
        own = agents
        born = births
        if alike.points[0].population.maps == "shared":
            own = torch.zeros(1, dtype=torch.int64)
            born = own
        seen = training_source(alike, stimulus_sets, own, alike.keys(Purpose.TRAINING, born), engine)
        keys = alike.keys(Purpose.START, born).flatten()
        nodes = lattice_of(alike.points[0].map).nodes
        cap.require(4 * len(keys) * nodes * seen.features, engine.device, "the maps of population.size agents")
        weights = random_start(keys, nodes, seen.features, engine)
        for settings, maps in _stretches(alike, len(own)):
            share = len(keys[maps]) / len(own) / len(runs)
            _fit(weights[maps], settings, seen.select(maps), keys[maps], engine, _part_of(progress, share))
        order.append(members)
        trained.append(weights.unflatten(0, (len(alike), -1)).expand(-1, len(agents), -1, -1))
    return _in_order(order, trained)


def _stretches(runs: Runs, maps_each: int) -> Iterator[tuple[Map, slice]]:
    """The maps of neighbouring runs that one kernel call can train."""
    settings, kind = runs.kinds(lambda point: point.map)
    kinds, counts = kind.unique_consecutive(return_counts=True)
    edges = pairwise([0, *(maps_each * counts.cumsum(0)).tolist()])
    for number, (start, stop) in zip(kinds.tolist(), edges, strict=True):
        yield settings[number], slice(start, stop)


def _fit(
    weights: torch.Tensor, settings: Map, seen: samples.Source, keys: torch.Tensor, engine: Engine, progress: Progress
) -> None:
    """In place, from a random start."""
    online = settings.trains_online
    if each := sample_bytes(settings, seen.features, engine):
        fit = pkgutil.resolve_name(settings.map_kind.fit)
        step = min(len(keys), max(torch.get_num_threads(), STORED // (max(1, settings.steps) * seen.features)))
        cap.require(each, engine.device, f"a map's samples, with map.steps={settings.steps}")
        step = max(1, cap.granted(step * each, engine.device) // each)
        for some in (slice(first, first + step) for first in range(0, len(keys), step)):
            fit(weights[some], engine.draw(seen.select(some), max(1, settings.steps)), settings, keys[some], engine)
            progress(len(keys[some]) / len(keys) * (not online))
    if online:
        engine.train(weights, seen, lattice_of(settings), schedule_of(settings), progress=progress)


def _part_of(progress: Progress, share: float) -> Progress:
    return lambda done: progress(done * share)


def _coarsen(weights: torch.Tensor, runs: Runs, agents: torch.Tensor, births: torch.Tensor, engine: Engine) -> None:
    """In place: give the laymen among these agents, who are in order, their smaller maps."""
    kinds, kind = runs.kinds(lambda point: (point.population.lay, point.population.lay_side, point.map))
    for number, (lay, side, full) in enumerate(kinds):
        if laymen := int((agents < lay).sum()):
            members = (kind == number).nonzero()[:, 0]
            coarse = runs[members].with_points(_with_lay_map)
            maps = torch.full_like(weights[members, :laymen], FAR)
            maps[:, :, lay_nodes(full, side)] = _train(coarse, agents[:laymen], births[:laymen], engine, lambda _: None)
            weights[members, :laymen] = maps


def _with_lay_map(point: Experiment) -> Experiment:
    """σ is shrunk in proportion."""
    full = point.map
    side = point.population.lay_side
    scale = min(1, side / max(full.rows, full.cols))
    small = replace(
        full,
        rows=min(side, full.rows),
        cols=min(side, full.cols),
        torus=full.torus and scale == 1,
        sigma_start=max(1e-6, full.sigma_start * scale),
        sigma_end=max(1e-6, full.sigma_end * scale),
    )
    return replace(point, map=small)


def _in_order(members: Sequence[torch.Tensor], parts: Sequence[torch.Tensor]) -> torch.Tensor:
    order = torch.cat(list(members))
    if len(parts) == 1 and (order.diff() > 0).all():
        return parts[0].contiguous()
    return torch.cat(list(parts))[order.argsort()]
