"""A game as a user would write it, for features.py: agents whose opinions are close enough meet halfway."""

from gpusom import rules
from gpusom.rules import World, array

OPINIONS = rules.own_array("opinions", float, "agent")


def start(world: World, number: int) -> None:
    array(world, OPINIONS)[number] = rules.uniform(rules.draw(world, rules.FREE_DRAWS))


def play(world: World) -> bool:
    opinions = array(world, OPINIONS)
    speaker = rules.draw_speaker(world)
    hearer = rules.draw_hearer(world, speaker)
    gap = opinions[speaker] - opinions[hearer]
    success = abs(gap) < 0.3
    if success:
        opinions[speaker] -= gap / 2
        opinions[hearer] += gap / 2
    return success


game = rules.Game(play, start=start)
