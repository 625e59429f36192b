"""A large population outgrows a CPU's caches. So what the next three games will read is asked for early."""

from gpusom.agents.lexicon.rows import prefetch_head, prefetch_later_words, prefetch_words
from gpusom.games.naming import pick
from gpusom.games.world import World, at_node, bmu_of, map_of, nearby, with_dice
from gpusom.kernels.lanes import Lane, Mask, prefetch, where
from gpusom.kernels.streams import mix

FORESIGHT = False  # swapped when the game is compiled
FEWEST_ROWS = 40_000  # in a run, for it to pay


def foresee(world: World, key: Lane, first: Lane, second: Lane, third: Lane, live: Mask) -> None:
    """Each step reads what the call before asked for. It changes nothing."""
    if FORESIGHT:
        for step in range(3):
            game = where(step == 0, third, where(step == 1, second, first))
            speaker, hearer, topic = pick(with_dice(world, mix(key, game)), game, live)
            _fetch(world, speaker, topic, step, live)
            _fetch(world, hearer, topic, step, live)


def _fetch(world: World, number: Lane, topic: Lane, step: int, live: Mask) -> None:
    if step == 0:
        prefetch(world.model.bmus, map_of(world, number, live) * world.model.topics + topic)
    else:
        agent = at_node(world, number, bmu_of(world, number, topic, live), topic, live)
        for k in range(world.model.width):
            if step == 1:
                prefetch_head(world.lexicon, nearby(world, agent, k, live))
            else:
                prefetch_words(world.lexicon, nearby(world, agent, k, live), live)
                prefetch_later_words(world.lexicon, nearby(world, agent, k, live), live)
