"""What a rule consists of. The game calls the four functions here, and a rule's own take their place."""

from dataclasses import dataclass

from gpusom.games.world import Agent, World
from gpusom.kernels.lanes import Lane, Mask
from gpusom.kernels.link import Function, Program


def choose(world: World, agent: Agent, live: Mask) -> Lane:
    """The word that the agent would say, or -1 if it has none."""
    raise NotImplementedError


def coin(world: World, speaker: Agent, word: Lane, live: Mask) -> None:
    """The speaker stores a word that it has just made up."""
    raise NotImplementedError


def succeed(world: World, agent: Agent, word: Lane, live: Mask) -> None:
    """What the speaker, and then the hearer, learns from a success."""
    raise NotImplementedError


def fail(world: World, speaker: Agent, hearer: Agent, word: Lane, live: Mask) -> None:
    """What the two learn from a failure."""
    raise NotImplementedError


@dataclass(frozen=True)
class Rule:
    choose: Function
    coin: Function
    succeed: Function
    fail: Function
    stores: int = 2  # the most words that one game can store

    def program(self, entry: Function) -> Program:
        """`entry`, playing by this rule."""
        return Program(entry, tuple((hook, getattr(self, hook.__name__)) for hook in (choose, coin, succeed, fail)))
