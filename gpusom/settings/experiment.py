"""Every setting of an experiment."""

import re
from dataclasses import dataclass

from gpusom.errors import GpusomError
from gpusom.settings.fields import Group, choice, setting

MOST_NODES = 32_767  # BMU tables hold 16-bit node numbers
# Where and how an experiment runs. These change no result, so they cannot be swept.
EXECUTION = ("device", "engine", "out", "memory", "checkpoint_seconds", "shards")


@dataclass(frozen=True, slots=True)
class Population(Group):
    prefix = "population."
    size: int = setting(10, "Agents in each run.", 2, 100_000_000)


@dataclass(frozen=True, slots=True)
class Stimuli(Group):
    prefix = "stimuli."
    kind: str = choice("What agents see. Set it as `stimuli=image`.", "corners", "uniform", "image")
    noise: float = setting(0.2, "Corners only: each channel moves by up to this much either way.", 0, 100)
    clip: bool = setting(True, "Corners only: keep noisy colours within 0 and 1.")
    path: str | None = setting(None, "Image only: a picture, or a folder of pictures.", kind=str)
    topics: int = setting(400, "Stimuli that a run's games are about. No map trains on them.", 1, 1_000_000)

    def check(self) -> None:
        if self.kind == "image" and not self.path:
            raise GpusomError("stimuli=image needs stimuli.path: a picture or a folder of pictures")


@dataclass(frozen=True, slots=True)
class Map(Group):
    prefix = "map."
    rows: int = setting(12, "Rows of nodes.", 1, 4096)
    cols: int = setting(8, "Nodes in each row.", 1, 4096)
    topology: str = choice("Six or four adjacent nodes.", "hex", "rect")
    neighbourhood: str = choice("The pull on a node: exp(-d²/2σ²), or all within σ alike.", "gaussian", "bubble")
    steps: int = setting(10_000, "Samples that each map trains on.", 0, 10**12)
    sigma_start: float = setting(4.0, "The neighbourhood's σ at the first step, in nodes.", 1e-6, 10_000)
    sigma_end: float = setting(1.0, "σ at the last step.", 1e-6, 10_000)
    sigma_decay: str = choice("How σ moves between the two.", "linear", "geometric", "inverse")
    rate_start: float = setting(0.5, "The learning rate at the first step.", 1e-9, 1)
    rate_end: float = setting(0.01, "The rate at the last step.", 1e-9, 1)
    rate_decay: str = choice("How the rate moves between the two.", "geometric", "linear", "inverse")


@dataclass(frozen=True, slots=True)
class Game(Group):
    prefix = "game."
    likelihood: str = choice(
        "A word's score: its best share at one nearby node, or its sum over all.", "node", "pooled"
    )
    ties: str = choice("Among equal words: a fair draw, or the one coined first.", "random", "oldest")
    unknown: str = choice("The hearer learns a word that it lacks at its BMU, or everywhere.", "node", "lexicon")
    credit: str = choice("A success counts at the BMU, or at the node that gave the score.", "bmu", "source")
    success: str = choice("The word must be the hearer's choice, or any of its nearby words.", "best", "any")
    radius: float = setting(1.0, "Nodes within this distance of the BMU are nearby.", 0, 32)


@dataclass(frozen=True, slots=True)
class Measures(Group):
    prefix = "measures."
    times: int = setting(100, "How many times a run is measured. The last is at its end.", 1, 100_000)
    spacing: str = choice("How those times are spread over the games.", "linear", "log")


@dataclass(frozen=True, slots=True)
class Experiment(Group):
    seed: int = setting(0, "With the repetition's number, this fixes every random draw.", 0, 2**63 - 1)
    repetitions: int = setting(10, "Independent runs of each point.", 1, 100_000_000)
    first_repetition: int = setting(0, "The number of the first of them.", 0, 10**15)
    games: int = setting(10_000, "Games in each run.", 1, 10**15)
    device: str = setting("auto", "auto, cpu, cuda, cuda:1 or another torch device.")
    engine: str = choice(
        "auto takes numba on a CPU, triton on CUDA, torch elsewhere.", "auto", "torch", "numba", "triton"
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
    measures: Measures = Measures()

    def check(self) -> None:
        if self.map.rows * self.map.cols > MOST_NODES:
            raise GpusomError(f"map.rows times map.cols must be at most {MOST_NODES:,}")
        if self.memory is not None:
            parse_bytes(self.memory)


def parse_bytes(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt])(i?)b?", text.lower())
    if not match:
        raise GpusomError(f"memory must be a size such as 2GB or 1500MiB, not {text!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2])))
