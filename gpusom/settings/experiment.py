"""An experiment: its own settings, those of its components, and what they allow together."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.settings.channels import Channels
from gpusom.settings.fields import Group, choice, flatten, setting
from gpusom.settings.game import Game
from gpusom.settings.learners import LearnerSettings
from gpusom.settings.map import Map
from gpusom.settings.measures import Measures
from gpusom.settings.population import Population
from gpusom.settings.registry import TASKS
from gpusom.settings.stimuli import Stimuli
from gpusom.settings.tags import MAPS, NOTHING, RUN, SHAPE

MOST_NODES = 32_767  # BMU tables hold 16-bit node numbers


@dataclass(frozen=True, slots=True, repr=False)
class Experiment(Group):
    """All the settings of one point, in groups such as `population`. It cannot be changed: `replace` gives a copy."""

    task: str = choice("The naming game, or a study's own procedure.", "game", *TASKS, affects=SHAPE)
    seed: int = setting(0, "With the repetition's number, this fixes every random draw.", 0, 2**63 - 1, affects=MAPS)
    repetitions: int = setting(10, "Independent runs of each point.", 1, 100_000_000, affects=RUN)
    first_repetition: int = setting(0, "The number of the first of them.", 0, 10**15, affects=RUN)
    games: int = setting(10_000, "Games in each run.", 1, 10**15, affects=SHAPE)
    device: str = setting(
        "auto", "cpu, cuda, cuda:1 or another torch device. auto takes what should finish sooner.", affects=NOTHING
    )
    engine: str = choice(
        "auto takes numba on a CPU, triton on CUDA, torch elsewhere. python is for print and pdb.",
        *("auto", "torch", "numba", "triton", "python"),
        affects=NOTHING,
    )
    out: str | None = setting(
        None, "The output folder. The command's default is a new one in results/.", kind=str, affects=NOTHING
    )
    memory: str | None = setting(
        None, "A cap such as 2GB, on the process or its GPU. The default is what is free.", kind=str, affects=NOTHING
    )
    checkpoint_seconds: float = setting(30.0, "The time between checkpoints within a batch.", 0, 10**9, affects=NOTHING)
    shards: int | None = setting(
        None, "Jobs handed to `hydra/launcher`. The default is one per GPU, or two.", 1, 10_000, int, affects=NOTHING
    )
    save_state: bool = setting(False, "Keep the final maps and lexicons in the output folder.", affects=RUN)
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

    def first_game_of(self, generation: int) -> int:
        """Both count from 0. Generations differ in length by one game at most."""
        return -(-generation * self.games // self.population.generations)

    def generation_at(self, game: int) -> int:
        """The one that plays the game with this number."""
        return game * self.population.generations // self.games if self.population.generations > 1 else 0

    def check(self) -> None:
        if self.map.rows * self.map.cols * self.stimuli.domain_count > MOST_NODES:
            raise GpusomError(f"map.rows times map.cols must be at most {MOST_NODES // self.stimuli.domain_count:,}")
        if self.memory is not None:
            parse_bytes(self.memory)
        if self.population.wcs_language and not self.stimuli.source.is_survey:
            raise GpusomError("population.wcs_language needs stimuli=wcs")
        if self.population.maps == "shared" and (self.blind or self.stimuli.split != "none"):
            raise GpusomError("population.maps=shared needs agents who all see the same: no colour_blind or split")
        for name in ("population.committed", "population.laymen", "stimuli.colour_blind"):
            if 0 < self[name] * self.population.size <= 0.5:
                raise GpusomError(f"{name}={self[name]} of {self.population.size} agents is nobody")
        if self.population.generations > self.games:
            raise GpusomError(f"population.generations needs a game for each, and there are only games={self.games}")
        if self.population.generations > 1 and self.game.stop_at_consensus:
            raise GpusomError("game.stop_at_consensus needs population.generations=1, as newcomers end any consensus")
        if self.game.distractors and self.stimuli.topics < 2:
            raise GpusomError("game.distractors needs stimuli.topics of at least 2")
        if self.game.stop_at_consensus and self.population.turnover:
            raise GpusomError("game.stop_at_consensus needs population.turnover=0, as newcomers end any consensus")

    def replace(self, changes: Mapping[str, Any]) -> Self:
        """A copy with other values, like `{"games": 500}`.

        `stimuli` can be an array, `population.network` a networkx graph, and `population.lexicon` a data frame.
        """
        return Group.replace(self, changes)

    def changes(self) -> dict[str, Any]:
        """The settings that differ from the defaults, as `replace` takes them."""
        defaults = dict(flatten(Experiment().to_dict()))
        return {key: value for key, value in flatten(self.to_dict()) if value != defaults.get(key)}

    def __repr__(self) -> str:
        return f"Experiment().replace({changes!r})" if (changes := self.changes()) else "Experiment()"

    def _repr_html_(self) -> str:
        from gpusom.settings.display import card, settings_html  # which builds on this module

        return card("Experiment", settings_html(self, {}))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle carries the arrays that the settings name, as another process does not hold them."""
        names = filter(held_data.is_held, (self.stimuli.path, self.population.edges, self.population.lexicon))
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return _unpickled, (values, {name: held_data.held(str(name)) for name in names})


# Where and how an experiment runs. These change no result, so they cannot be swept.
EXECUTION = tuple(name for name, spec in Experiment.specs().items() if NOTHING in spec.affects)


def _unpickled(values: Mapping[str, Any], tables: Mapping[str, Any]) -> Experiment:
    held_data.keep(tables)
    return Experiment(**values)


def parse_bytes(text: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt])(i?)b?", text.lower())
    if not match:
        raise GpusomError(f"memory must be a size such as 2GB or 1500MiB, not {text!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2])))
