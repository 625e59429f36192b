"""What a rule consists of. The game calls the functions here, and a rule's own take their place."""

from dataclasses import dataclass

from gpusom.games.choice import highest_score
from gpusom.games.world import Agent, World
from gpusom.kernels.lanes import Lane, Mask
from gpusom.kernels.link import Function, Program
from gpusom.settings import Experiment


def choose(world: World, agent: Agent, live: Mask) -> Lane:
    """The word that the agent would say, or -1 if it has none."""
    raise NotImplementedError


def coin(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    """The speaker stores a word that it has just made up."""
    raise NotImplementedError


def succeed(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    """What the speaker, and then the hearer, learns from a success."""
    raise NotImplementedError


def hearer_fails(world: World, hearer: Agent, word: Lane, live: Mask) -> None:
    """What the hearer learns from a failure."""
    raise NotImplementedError


def speaker_fails(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    """What the speaker learns from a failure: by default, nothing."""


def score(world: World, agent: Agent, word: Lane, live: Mask) -> Lane:
    """How well the word fits what the agent sees, for guessing games: by default, its highest nearby count."""
    return highest_score(world, agent, word, live & ~live, 1, live).score


HOOKS = choose, coin, succeed, hearer_fails, speaker_fails, score


@dataclass(frozen=True)
class Rule:
    choose: Function
    coin: Function
    succeed: Function
    hearer_fails: Function
    speaker_fails: Function = speaker_fails
    score: Function = score
    success: str = "best"  # what game.success=auto stands for
    radius: float | None = None  # if set, game.radius is ignored
    totals: bool = False  # whether it reads each agent's total per word
    stores: int = 2  # the most words that one game can store
    step: int = 1 << 10  # the most that one game can add to an agent's counts; 0 if the `game.*` scores say

    def program(self, entry: Function) -> Program:
        """`entry`, playing by this rule."""
        return Program(entry, tuple((hook, getattr(self, hook.__name__)) for hook in HOOKS))

    def resolve(self, point: Experiment) -> Experiment:
        """The settings as this rule reads them."""
        success = self.success if point.game.success == "auto" else point.game.success
        radius = point.game.radius if self.radius is None else self.radius
        return point.replace({"game.success": success, "game.radius": radius})
