"""Every setting of an experiment."""

import math
import os
import re
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.settings.fields import Group, Own, choice, setting
from gpusom.settings.registry import GAMES, RULES, TASKS

DEFAULT_SIZE = 10
MOST_NODES = 32_767  # BMU tables hold 16-bit node numbers
# Of all agents together. Random networks are drawn an edge at a time, which takes a minute or so at this limit.
MOST_NEIGHBOURS = {"ring": 2_000_000_000, "small_world": 100_000_000, "scale_free": 100_000_000}
GENERATED = ("corners", "uniform", "size")
# Where and how an experiment runs. These change no result, so they cannot be swept.
EXECUTION = ("device", "engine", "out", "memory", "checkpoint_seconds", "shards")


def default_size(edges: Any) -> int:
    """A file sets it for other networks too, so that a sweep compares them at one size."""
    if not isinstance(edges, str | os.PathLike) or not Path(edges).expanduser().is_file():
        return DEFAULT_SIZE
    from gpusom.io.spreadsheets.networks import read_network

    return len(read_network(str(edges)).agents)


@dataclass(frozen=True, slots=True)
class Population(Group):
    prefix = "population."
    size: int = setting(None, "Agents in each run: by default 10, or those of population.edges.", 2, 100_000_000, int)
    network: str = choice(
        "Who talks to whom. In Python, a networkx graph can stand here.",
        *("complete", "ring", "lattice", "small_world", "scale_free", "communities", "file", "given"),
    )
    degree: int | None = setting(
        None, "Mean neighbours: by default 2 on a ring, and 4 in random networks.", 2, 1000, int
    )
    rewiring: float = setting(0.1, "Small worlds: the share of a ring's edges that are rewired.", 0, 1)
    communities: int = setting(
        2, "Equal blocks of agents, for the network and for the measures of agreement.", 2, 10_000
    )
    mixing: float = setting(0.01, "Communities: the share of games with a hearer from another one.", 0, 1)
    edges: str | None = setting(None, "For network=file: a file of edges, a matrix or a graph.", kind=str)
    maps: str = choice("Each agent trains its own map, or all have the same one.", "private", "shared")
    turnover: int = setting(0, "After each so many games, a newcomer replaces the oldest agent. 0 is never.", 0, 10**15)
    languages: int = setting(0, "Agents start in so many equal blocks, each with its own word per category.", 0, 10_000)
    committed: float = setting(0.0, "The share of agents who have a language of their own, and never change.", 0, 1)
    lexicon: str | None = setting(None, "A table of words known at the start: agent, word, stimulus, count.", kind=str)
    wcs_language: int | None = setting(None, "With stimuli=wcs: agents start as this language's speakers.", 1, 110, int)
    contact: int = setting(0, "Communities: they are isolated for this many games.", 0, 10**15)
    laymen: float = setting(0.0, "The share of agents with a coarser map. They have the lowest numbers.", 0, 1)
    lay_side: int = setting(3, "A layman's map has at most this many rows and columns.", 1, 4096)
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
    def starts_with_words(self) -> bool:
        return bool(self.languages or self.lexicon or self.wcs_language or self.committed)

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
        return self.communities if self.network == "communities" else 0

    @property
    def mean_degree(self) -> int:
        return self.degree or (2 if self.network == "ring" else 4)

    def check(self) -> None:
        if self.network in MOST_NEIGHBOURS:
            degree = self.mean_degree
            if degree % 2 or degree >= max(self.size, 3):
                raise GpusomError(f"population.degree must be even and below population.size={self.size}, not {degree}")
            if self.size * degree > MOST_NEIGHBOURS[self.network]:
                raise GpusomError(
                    f"population.network={self.network} is too large to build: population.size times "
                    f"population.degree is {self.size * degree:,}, and can be {MOST_NEIGHBOURS[self.network]:,}"
                )
        if self.network == "lattice" and math.isqrt(self.size) ** 2 != self.size:
            raise GpusomError(f"population.size must be a square number on a lattice, not {self.size}")
        if self.communities * (2 if self.network == "communities" else 1) > self.size:
            raise GpusomError(f"population.size={self.size} is too small for population.communities={self.communities}")
        if self.network in ("file", "given") and not self.edges:
            raise GpusomError(f"population.network={self.network} needs population.edges")
        if self.free == 0:
            raise GpusomError("population.committed must leave at least one agent free to learn")
        if sum(map(bool, (self.languages, self.lexicon, self.wcs_language))) > 1:
            raise GpusomError("population.languages, lexicon and wcs_language all give words at the start: use one")


@dataclass(frozen=True, slots=True)
class Stimuli(Group):
    prefix = "stimuli."
    kind: str = choice("What agents see. Set it as `stimuli=image`.", *GENERATED, "image", "table", "wcs")
    noise: float = setting(0.2, "Corners: each channel moves by up to this much either way.", 0, 100)
    clip: bool = setting(True, "Corners in RGB: keep noisy colours within 0 and 1.")
    path: str | None = setting(None, "A picture or a folder of them, a table, or the survey's folder.", kind=str)
    topics: int = setting(400, "Stimuli that a run's games are about, in each domain.", 1, 1_000_000)
    holdout: float = setting(0.2, "Pictures and tables: the most that is kept from training, for topics.", 0, 0.9)
    space: str = choice(
        "The space that maps see colours in. auto is lab for wcs or L, a, b.", "auto", "rgb", "lab", "oklab", "hsv"
    )
    colour_blind: float = setting(0.0, "The share of colour-blind agents. They have the lowest numbers.", 0, 1)
    deficiency: str = choice("Which cones they lack.", "deuteranopia", "protanopia", "tritanopia")
    split: str = choice(
        "Pictures: deal the folder's entries out to agents or communities.", "none", "agent", "community"
    )
    columns: tuple[str, ...] = setting((), "Tables: the features. The default is every numeric column but an index.")
    label: str | None = setting(None, "The column of categories. The default is one named label.", kind=str)
    frequency: str | None = setting(None, "The column of weights. The default is one named frequency.", kind=str)
    scale: str = choice(
        "Give features equal deviations or ranges, or keep their proportions.", "standard", "range", "none"
    )
    missing: str = choice("What to do about a row with a missing value.", "refuse", "drop")
    domains: tuple[str, ...] = setting((), "Further things that agents have a map for: corners, uniform or size.")

    def __post_init__(self) -> None:
        if getattr(self.kind, "ndim", 0):
            object.__setattr__(self, "path", held_data.hold(self.kind))
            object.__setattr__(self, "kind", "table")
        Group.__post_init__(self)

    @property
    def colour_space(self) -> str:
        return self.space if self.space != "auto" else "lab" if self.kind == "wcs" else "rgb"

    @property
    def domain_count(self) -> int:
        return 1 + len(self.domains)

    def check(self) -> None:
        if self.kind not in GENERATED and not self.path:
            raise GpusomError(f"stimuli={self.kind} needs stimuli.path")
        if self.kind == "size" and (self.space != "auto" or self.colour_blind):
            raise GpusomError("stimuli.space and stimuli.colour_blind need colours, not stimuli=size")
        if self.split != "none" and self.kind != "image":
            raise GpusomError("stimuli.split needs stimuli=image")
        if not set(self.domains) <= set(GENERATED) or len(self.domains) > 63 or (self.domains and self.colour_blind):
            raise GpusomError(
                f"stimuli.domains can list up to 63 of {', '.join(GENERATED)}, without stimuli.colour_blind"
            )


@dataclass(frozen=True, slots=True)
class Map(Group):
    prefix = "map."
    kind: str = choice("A self-organizing or a generative topographic map. Set it as `map=gtm`.", "som", "gtm")
    rows: int = setting(12, "Rows of nodes.", 1, 4096)
    cols: int = setting(8, "Nodes in each row.", 1, 4096)
    topology: str = choice("Six or four adjacent nodes.", "hex", "rect")
    torus: bool = setting(False, "Opposite edges are joined.")
    start: str = choice("Uniform at random, at random samples, or on the data's main plane.", "random", "sample", "pca")
    training: str = choice("A sample at a time, or all samples in each of some epochs.", "online", "batch")
    order: str = choice("Online, on stored data: draw the samples, or cycle through them.", "random", "cycle")
    epochs: int = setting(20, "Of batch training, or of a GTM's EM.", 0, 1_000_000)
    neighbourhood: str = choice("The pull on a node: exp(-d²/2σ²), or all within σ alike.", "gaussian", "bubble")
    steps: int = setting(10_000, "Samples that each map trains on.", 0, 10**12)
    sigma_start: float = setting(4.0, "The neighbourhood's σ at the first step, in nodes.", 1e-6, 10_000)
    sigma_end: float = setting(1.0, "σ at the last step.", 1e-6, 10_000)
    sigma_decay: str = choice("How σ moves between the two.", "linear", "geometric", "inverse")
    rate_start: float = setting(0.5, "The learning rate at the first step.", 1e-9, 1)
    rate_end: float = setting(0.01, "The rate at the last step.", 1e-9, 1)
    rate_decay: str = choice("How the rate moves between the two.", "geometric", "linear", "inverse")
    basis: int = setting(4, "GTM: its radial basis functions form a square with this side.", 2, 32)
    basis_width: float = setting(0.6, "Their σ, in gaps between them.", 0.01, 100)
    penalty: float = setting(0.1, "The precision of the prior on their coefficients.", 1e-9, 1e9)

    def check(self) -> None:
        if self.torus and (self.kind == "gtm" or (self.topology == "hex" and self.rows % 2)):
            raise GpusomError("map.torus needs a SOM, and on hexagons an even number of map.rows")


@dataclass(frozen=True, slots=True)
class Game(Group):
    prefix = "game."
    kind: str = setting("naming", f"Which game is played: {', '.join(GAMES)}, or a .py file.")
    rule: str = setting("likelihood", f"How agents choose and learn words: {', '.join(RULES)}, or a .py file.")
    likelihood: str = choice(
        "A word's score: its best share at one nearby node, or its sum over all.", "node", "pooled"
    )
    ties: str = choice("Among equal words: a fair draw, or the one coined first.", "random", "oldest")
    unknown: str = choice("The hearer learns a word that it lacks at its BMU, or everywhere.", "node", "lexicon")
    credit: str = choice("A success counts at the BMU, or at the node that gave the score.", "bmu", "source")
    success: str = choice(
        "The word must be the hearer's choice, or any nearby word. auto is best for likelihood and posterior.",
        *("auto", "best", "any"),
    )
    radius: float = setting(1.0, "Nodes within this distance of the BMU are nearby.", 0, 32)
    first_score: int = setting(5, "Inhibition and association: the score of a new word.", 1, 1_000_000)
    top_score: int = setting(10, "Their highest score.", 1, 1_000_000)
    gain: int = setting(1, "What a success adds to it.", 0, 1_000_000)
    loss: int = setting(2, "What a failure takes from the speaker's word.", 0, 1_000_000)
    inhibition: int = setting(2, "Inhibition: what a success takes from every other nearby word.", 0, 1_000_000)
    beta: float = setting(1.0, "Minimal: the chance that a success makes both drop their other words.", 0, 1)
    distractors: int = setting(0, "With any, a guessing game: the hearer must point at the topic among them.", 0, 1000)
    perception_noise: float = setting(0.0, "Each agent sees each feature moved by up to this much.", 0, 1e6)
    transmission_noise: float = setting(0.0, "The chance that the hearer hears a new word instead.", 0, 1)
    stop_at_consensus: bool = setting(False, "A run ends as soon as it reaches consensus.")
    own: Own = setting(Own(), "The settings of your own rule or game, as in +game.own.bonus=2.")

    @property
    def files(self) -> list[str]:
        """The user's own, which define the game or its rule."""
        return [name for name in (self.kind, self.rule) if name.endswith(".py")]

    def check(self) -> None:
        for name, built_in in (("kind", GAMES), ("rule", RULES)):
            if self[name] not in built_in and not self[name].endswith(".py"):
                raise GpusomError(f"game.{name} must be {', '.join(built_in)} or a .py file, not {self[name]!r}")
        if self.first_score > self.top_score:
            raise GpusomError(f"game.first_score must be at most game.top_score={self.top_score}")


@dataclass(frozen=True, slots=True)
class Channels(Group):
    prefix = "channels."
    context: float = setting(1.0, "Learning rule: the weight of what is seen.", 1e-6, 1000)
    expression: float = setting(0.3, "The weight of the word.", 0, 1000)
    identity: float = setting(0.3, "The weight of who says it.", 0, 1000)
    word_width: int = setting(32, "The length of a word's code: a power of two.", 2, 1024)
    agent_width: int | None = setting(None, "Of an agent's. The default fits the population, up to 128.", 2, 1024, int)
    autonomy: float = setting(0.5, "1: words never shape a map. 0.5: they do, in full. 0: all maps are given.", 0, 1)
    rate: float = setting(0.2, "The learning rate during games.", 0, 1)
    sigma: float = setting(0.7, "The neighbourhood's σ during games.", 1e-6, 10_000)
    tailor: bool = setting(False, "The speaker picks the word that the hearer would use.")
    allow: bool = setting(True, "The hearer allows for who is speaking.")

    def check(self) -> None:
        for name, width in (("word_width", self.word_width), ("agent_width", self.agent_width or 2)):
            if width.bit_count() != 1:
                raise GpusomError(f"channels.{name} must be a power of two, not {width}")


@dataclass(frozen=True, slots=True)
class LearnerSettings(Group):
    prefix = "lesson."
    learner: str = choice("For task=learners: who is taught.", "som", "tenenbaum", "dowman")
    terms: int = setting(5, "How many colour terms share the hue circle.", 2, 16)
    examples: int = setting(10, "Of each term.", 1, 10_000)
    errors: float = setting(0.0, "The share of examples that come from anywhere on the circle.", 0, 1)


@dataclass(frozen=True, slots=True)
class Measures(Group):
    prefix = "measures."
    times: int = setting(100, "How many times a run is measured. The last is at its end.", 1, 100_000)
    spacing: str = choice("How those times are spread over the games.", "linear", "log")
    curves: tuple[str, ...] = setting((), "What is measured at those times, beside CS.")
    final: tuple[str, ...] = setting(("all",), "What is measured at the end, beside those.")


@dataclass(frozen=True, slots=True)
class Experiment(Group):
    task: str = choice("The naming game, or a study's own procedure.", "game", *TASKS)
    seed: int = setting(0, "With the repetition's number, this fixes every random draw.", 0, 2**63 - 1)
    repetitions: int = setting(10, "Independent runs of each point.", 1, 100_000_000)
    first_repetition: int = setting(0, "The number of the first of them.", 0, 10**15)
    games: int = setting(10_000, "Games in each run.", 1, 10**15)
    device: str = setting("auto", "cpu, cuda, cuda:1 or another torch device. auto takes what should finish sooner.")
    engine: str = choice(
        "auto takes numba on a CPU, triton on CUDA, torch elsewhere. python is for print and pdb.",
        *("auto", "torch", "numba", "triton", "python"),
    )
    out: str | None = setting(None, "The output folder. The command's default is a new one in results/.", kind=str)
    memory: str | None = setting(
        None, "A cap such as 2GB, on the process or its GPU. The default is what is free.", kind=str
    )
    checkpoint_seconds: float = setting(30.0, "The time between checkpoints within a batch.", 0, 10**9)
    shards: int | None = setting(
        None, "Jobs handed to `hydra/launcher`. The default is one per GPU, or two.", 1, 10_000, int
    )
    save_state: bool = setting(False, "Keep the final maps and lexicons in the output folder.")
    population: Population = Population()
    stimuli: Stimuli = Stimuli()
    map: Map = Map()
    game: Game = Game()
    channels: Channels = Channels()
    lesson: LearnerSettings = LearnerSettings()
    measures: Measures = Measures()

    @property
    def blind(self) -> int:
        """How many agents are colour-blind."""
        return round(self.stimuli.colour_blind * self.population.size)

    @property
    def agent_width(self) -> int:
        return self.channels.agent_width or min(128, 1 << (self.population.size - 1).bit_length())

    def check(self) -> None:
        if self.map.rows * self.map.cols * self.stimuli.domain_count > MOST_NODES:
            raise GpusomError(f"map.rows times map.cols must be at most {MOST_NODES // self.stimuli.domain_count:,}")
        if self.memory is not None:
            parse_bytes(self.memory)
        if self.stimuli.domains and (self.population.turnover or self.population.starts_with_words):
            raise GpusomError("stimuli.domains takes neither turnover nor words given at the start")
        if self.population.wcs_language and self.stimuli.kind != "wcs":
            raise GpusomError("population.wcs_language needs stimuli=wcs")
        if self.population.maps == "shared" and (self.blind or self.stimuli.split != "none"):
            raise GpusomError("population.maps=shared needs agents who all see the same: no colour_blind or split")
        for name in ("population.committed", "population.laymen", "stimuli.colour_blind"):
            if 0 < self[name] * self.population.size <= 0.5:
                raise GpusomError(f"{name}={self[name]} of {self.population.size} agents is nobody")
        if self.population.laymen and self.population.turnover:
            raise GpusomError("population.laymen needs population.turnover=0")
        if self.game.distractors and self.stimuli.topics < 2:
            raise GpusomError("game.distractors needs stimuli.topics of at least 2")
        if self.game.stop_at_consensus and self.population.turnover:
            raise GpusomError("game.stop_at_consensus needs population.turnover=0, as newcomers end any consensus")

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values, like `{"games": 500}`.

        `stimuli` can be an array, `population.network` a networkx graph, and `population.lexicon` a data frame.
        """
        return Group.replace(self, changes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle carries the arrays that the settings name, as another process does not hold them."""
        names = filter(held_data.is_held, (self.stimuli.path, self.population.edges, self.population.lexicon))
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return _unpickled, (values, {name: held_data.held(str(name)) for name in names})


def _unpickled(values: Mapping[str, Any], tables: Mapping[str, Any]) -> Experiment:
    held_data.keep(tables)
    return Experiment(**values)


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


def parse_bytes(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt])(i?)b?", text.lower())
    if not match:
        raise GpusomError(f"memory must be a size such as 2GB or 1500MiB, not {text!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2])))
