"""Which game is played, and the settings of the naming game and its rules."""

from dataclasses import dataclass

from gpusom.errors import GpusomError
from gpusom.settings.fields import Group, Own, choice, setting
from gpusom.settings.registry import GAMES, RULES
from gpusom.settings.tags import RUN, SHAPE


@dataclass(frozen=True, slots=True)
class Game(Group):
    prefix = "game."
    kind: str = setting(
        "naming", f"Which game is played: {', '.join(GAMES)}, as in `game=category`; or a .py file.", affects=SHAPE
    )
    rule: str = setting(
        "likelihood", f"How agents choose and learn words: {', '.join(RULES)}, or a .py file.", affects=SHAPE
    )
    likelihood: str = choice(
        "A word's score: its best share at one nearby node, or its sum over all.", "node", "pooled", affects=RUN
    )
    ties: str = choice("Among equal words: a fair draw, or the one coined first.", "random", "oldest", affects=RUN)
    unknown: str = choice(
        "The hearer learns a word that it lacks at its BMU, or everywhere.", "node", "lexicon", affects=RUN
    )
    credit: str = choice(
        "A success counts at the BMU, or at the node that gave the score.", "bmu", "source", affects=RUN
    )
    success: str = choice(
        "The word must be the hearer's choice, or any nearby word. auto is best for likelihood and posterior.",
        *("auto", "best", "any"),
        affects=RUN,
    )
    radius: float = setting(1.0, "Nodes within this distance of the BMU are nearby.", 0, 32, affects=RUN)
    first_score: int = setting(5, "Inhibition and association: the score of a new word.", 1, 1_000_000, affects=RUN)
    top_score: int = setting(10, "Their highest score.", 1, 1_000_000, affects=RUN)
    gain: int = setting(1, "What a success adds to it.", 0, 1_000_000, affects=RUN)
    loss: int = setting(2, "What a failure takes from the speaker's word.", 0, 1_000_000, affects=RUN)
    inhibition: int = setting(
        2, "Inhibition: what a success takes from every other nearby word.", 0, 1_000_000, affects=RUN
    )
    beta: float = setting(
        1.0, "Minimal: the chance that a success makes both drop their other words.", 0, 1, affects=RUN
    )
    distractors: int = setting(
        0, "With any, a guessing game: the hearer must point at the topic among them.", 0, 1000, affects=RUN
    )
    perception_noise: float = setting(
        0.0, "Each agent sees each feature moved by up to this much.", 0, 1e6, affects=RUN
    )
    transmission_noise: float = setting(0.0, "The chance that the hearer hears a new word instead.", 0, 1, affects=RUN)
    min_distance: float | None = setting(
        None,
        "The least distance between the things in a scene. The default is the game's own.",
        0,
        1e15,
        float,
        affects=RUN,
    )
    memory: int | None = setting(
        None,
        "How many past games an agent remembers. The default is the game's or rule's own.",
        1,
        10_000,
        int,
        affects=SHAPE,
    )
    objects: int = setting(40, "For game=objects: how many meanings there are.", 1, 1_000_000, affects=RUN)
    words: int = setting(40, "And how many words.", 1, 1_000_000, affects=RUN)
    topic_choice: str = choice(
        "Its speakers draw any meaning, or one that promises more success.", "random", "laps", affects=RUN
    )
    stop_at_consensus: bool = setting(False, "A run ends as soon as it reaches consensus.", affects=RUN)
    own: Own = setting(Own(), "The settings of your own rule or game, as in +game.own.bonus=2.", affects=RUN)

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
