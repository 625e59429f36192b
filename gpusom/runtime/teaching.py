"""The kernels of iterated learning: one generation gives examples of its language, and the next learns them.

The two never exist together. So the elders' words are noted first, and who named which topic is drawn twice.
"""

from typing import NamedTuple

from gpusom.games.perception import looking_at
from gpusom.games.world import NO_WORD, World, at_node, below
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import mix
from gpusom.runtime.worlds import Batch, among, has_room, world_of

ELDER, TOPIC, ELDERS_KEY, NEWCOMERS_KEY, RULES_DRAWS = range(1, 6)  # an example's draws. Results depend on these.


class Examples(NamedTuple):
    """Within a run, example number e is heard by newcomer e // bottleneck."""

    batch: Batch
    played: int
    lanes: int  # per run
    keys: Array  # [run]
    bottlenecks: Array  # [run]
    firsts: Array  # [run]: where its examples start in `words`
    words: Array  # [example]: what the elder said, or -1
    shares: Array  # [lane, 2]: its next example, and the one after its last


def give_examples(examples: Examples, lane: int) -> None:
    """A random elder names a random topic, as it would when it is measured."""
    run = lane // examples.lanes
    run_world = world_of(examples.batch, run, lane)
    for number in range(examples.shares[lane, 0], examples.shares[lane, 1]):
        key = _key_of(examples, run, number)
        world = run_world._replace(game=examples.played, key=mix(key, RULES_DRAWS))
        elder = below(mix(key, ELDER), world.model.agents)
        speaker = at_node(world, elder, world.model.bmus[elder, _topic_of(world, key)], mix(key, ELDERS_KEY))
        examples.words[examples.firsts[run] + number] = world.definition.choose(world, speaker)  # type: ignore[misc]


def learn_examples(examples: Examples, lane: int) -> None:
    run = lane // examples.lanes
    run_world = world_of(examples.batch, run, lane)
    share = examples.shares[lane]
    while share[0] < share[1] and has_room(examples.batch, run_world):
        word = examples.words[examples.firsts[run] + share[0]]
        if word != NO_WORD:
            key = _key_of(examples, run, share[0])
            world = run_world._replace(game=examples.played, key=mix(key, RULES_DRAWS))
            newcomer = share[0] // examples.bottlenecks[run]
            looking = looking_at(world, newcomer, _topic_of(world, key), mix(key, NEWCOMERS_KEY))
            hearer = looking._replace(speaking=False)
            if world.definition.meet is not None:  # then newcomers may learn in several lanes at once
                world = among(world, (newcomer,))
            world.rule.learn_example(world, hearer, word)
            world.definition.concept_model.adapt(world, hearer, word)
        share[0] += 1


def _key_of(examples: Examples, run: int, number: int) -> int:
    """A newcomer's first draws are the same under any bottleneck, so that a sweep over it is paired."""
    bottleneck = examples.bottlenecks[run]
    return mix(mix(examples.keys[run], number // bottleneck), number % bottleneck)


def _topic_of(world: World, key: int) -> int:
    return below(mix(key, TOPIC), world.model.topics)
