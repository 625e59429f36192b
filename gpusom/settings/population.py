"""The agents, who talks to whom, and what they know at the start."""

import math
import os
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.settings.fields import Group, choice, setting
from gpusom.settings.registry import NETWORKS, Network
from gpusom.settings.tags import MAPS, RUN, SHAPE

DEFAULT_SIZE = 10
BY_COMMUNITY = MAPS.when(lambda point: point.stimuli.by_community)
BY_LAYMEN = MAPS.through(lambda point: point.population.lay)
WITH_LAYMEN = MAPS.when(lambda point: point.population.lay)
BY_WHO_IS_REPLACED = MAPS.through(lambda point: point.population.turnover and point.population.free)


def default_size(edges: Any) -> int:
    """A file sets it for other networks too, so that a sweep compares them at one size."""
    if not isinstance(edges, str | os.PathLike) or not Path(edges).expanduser().is_file():
        return DEFAULT_SIZE
    from gpusom.io.spreadsheets.networks import read_network

    return len(read_network(str(edges)).agents)


@dataclass(frozen=True, slots=True)
class Population(Group):
    prefix = "population."
    size: int = setting(
        None, "Agents in each run: by default 10, or those of population.edges.", 2, 100_000_000, int, affects=SHAPE
    )
    network: str = choice("Who talks to whom. In Python, a networkx graph can stand here.", *NETWORKS, affects=RUN)
    degree: int | None = setting(
        None, "Mean neighbours: by default 2 on a ring, and 4 in random networks.", 2, 1000, int, affects=RUN
    )
    rewiring: float = setting(0.1, "Small worlds: the share of a ring's edges that are rewired.", 0, 1, affects=RUN)
    communities: int = setting(
        2, "Equal blocks of agents, for the network and for the measures of agreement.", 2, 10_000, affects=BY_COMMUNITY
    )
    mixing: float = setting(0.01, "Communities: the share of games with a hearer from another one.", 0, 1, affects=RUN)
    edges: str | None = setting(None, "For network=file: a file of edges, a matrix or a graph.", kind=str, affects=RUN)
    maps: str = choice("Each agent trains its own map, or all have the same one.", "private", "shared", affects=MAPS)
    turnover: int = setting(
        0, "After each so many games, a newcomer replaces the oldest agent. 0 is never.", 0, 10**15, affects=SHAPE
    )
    generations: int = setting(
        1, "A chain: the games are divided among so many generations, each wholly new.", 1, 10**9, affects=SHAPE
    )
    bottleneck: int = setting(
        300, "Chains: the examples that each newcomer hears from the last generation.", 0, 10**6, affects=RUN
    )
    communication: str = choice(
        "Chains: which generations learn from their games. For the others, a game is only a test.",
        *("all", "founders", "none"),
        affects=RUN,
    )
    languages: int = setting(
        0, "Agents start in so many equal blocks, each with its own word per category.", 0, 10_000, affects=RUN
    )
    committed: float = setting(
        0.0, "The share of agents who have a language of their own, and never change.", 0, 1, affects=BY_WHO_IS_REPLACED
    )
    lexicon: str | None = setting(
        None, "A table of words known at the start: agent, word, stimulus, count.", kind=str, affects=RUN
    )
    wcs_language: int | None = setting(
        None, "With stimuli=wcs: agents start as this language's speakers.", 1, 110, int, affects=RUN
    )
    contact: int = setting(0, "Communities: they are isolated for this many games.", 0, 10**15, affects=RUN)
    laymen: float = setting(
        0.0, "The share of agents with a coarser map. They have the lowest numbers.", 0, 1, affects=BY_LAYMEN
    )
    lay_side: int = setting(3, "A layman's map has at most this many rows and columns.", 1, 4096, affects=WITH_LAYMEN)
    _size_is_given: bool = field(default=False, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if hasattr(graph := self.network, "adjacency"):
            if self.size not in (None, len(graph)):
                raise GpusomError(f"population.size={self.size}, but the graph has {len(graph)} nodes")
            object.__setattr__(self, "size", len(graph))
            object.__setattr__(self, "edges", _hold_graph(graph))
            object.__setattr__(self, "network", "given")
        if getattr(self.lexicon, "ndim", 0):
            object.__setattr__(self, "lexicon", held_data.hold(self.lexicon, "population.lexicon"))
        object.__setattr__(self, "_size_is_given", self.size is not None)
        if self.size is None:
            object.__setattr__(self, "size", default_size(self.edges))
        Group.__post_init__(self)

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A graph brings its own size. So does a network file, unless a size has been given."""
        keeps_size = self._size_is_given and not hasattr(changes.get("network"), "adjacency")
        return Group.replace(self, changes if keeps_size else {"size": None, **changes})

    @property
    def network_kind(self) -> Network:
        return NETWORKS[self.network]

    @property
    def starts_with_words(self) -> bool:
        return bool(self.languages or self.lexicon or self.wcs_language or self.committed)

    @property
    def examples(self) -> int:
        """How many each newcomer hears."""
        return self.bottleneck if self.generations > 1 else 0

    @property
    def lay(self) -> int:
        """How many agents are laymen."""
        return round(self.laymen * self.size)

    @property
    def free(self) -> int:
        """How many agents are not committed. They have the lowest numbers."""
        return self.size - round(self.committed * self.size)

    @property
    def separate_communities(self) -> int:
        """How many there are that talk mostly among themselves."""
        return self.communities if self.network_kind.has_communities else 0

    @property
    def mean_degree(self) -> int:
        """0 for a network that does not read `degree`."""
        default = self.network_kind.degree
        return (self.degree or default) if default else 0

    def check(self) -> None:
        network = self.network_kind
        if degree := self.mean_degree:
            if degree % 2 or degree >= max(self.size, 3):
                raise GpusomError(f"population.degree must be even and below population.size={self.size}, not {degree}")
            if self.size * degree > network.most_neighbours:
                raise GpusomError(
                    f"population.network={self.network} is too large to build: population.size times "
                    f"population.degree is {self.size * degree:,}, and can be {network.most_neighbours:,}"
                )
        if network.is_square and math.isqrt(self.size) ** 2 != self.size:
            raise GpusomError(f"population.size must be a square number on a lattice, not {self.size}")
        if self.communities * (2 if network.has_communities else 1) > self.size:
            raise GpusomError(f"population.size={self.size} is too small for population.communities={self.communities}")
        if network.reads_edges and not self.edges:
            raise GpusomError(f"population.network={self.network} needs population.edges")
        if self.generations > 1 and (self.turnover or self.committed):
            other = "turnover" if self.turnover else "committed"
            raise GpusomError(f"population.generations replaces every agent at once, and needs population.{other}=0")
        if self.free == 0:
            raise GpusomError("population.committed must leave at least one agent free to learn")
        if sum(map(bool, (self.languages, self.lexicon, self.wcs_language))) > 1:
            raise GpusomError("population.languages, lexicon and wcs_language all give words at the start: use one")


def _hold_graph(graph: Any) -> str:
    """Agents are numbered in the order of `graph.nodes`. In a directed graph, they speak along the arrows."""
    number = {node: place for place, node in enumerate(graph)}
    speakers = array("i")
    hearers = array("i")
    for node, others in graph.adjacency():
        listed = sorted(number[other] for other in others if other != node)
        if not listed:
            raise GpusomError(f"population.network: agent {node!r} has nobody to talk to")
        speakers.extend([number[node]] * len(listed))
        hearers.extend(listed)
    return held_data.hold({"speaker": speakers, "hearer": hearers}, "population.network")
