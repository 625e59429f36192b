"""The things that the topic of a guessing game lies among."""

from functools import lru_cache

import numpy as np

from gpusom.errors import GpusomError
from gpusom.games.declarations import Parameter
from gpusom.games.meetings import other_than
from gpusom.games.world import World, below, setting
from gpusom.kernels.streams import mix
from gpusom.settings import Experiment
from gpusom.stimuli import stimulus_set_of
from gpusom.stimuli.stimulus_set import StimulusSet

TRIES = 32  # after so many draws that were too near, it is quicker to look through all topics
FIRST_COUNTER = -(1 << 32)  # of further draws from a distractor's key: words and perception use those nearer to 0
ROUNDING = 1e-6  # of topics in the unit cube, so that one at exactly the least distance counts


def _least_square(point: Experiment) -> float:
    """In the units that maps see."""
    if not _keeps_its_distance(point):
        return 0
    side = _extent(stimulus_set_of(point.stimuli))[0]
    return max(ROUNDING, (point.game.min_distance or 0) / side - ROUNDING) ** 2


LEAST_SQUARE = Parameter(_least_square, float, is_option=True, is_bulky=True)


def draw_distractor(world: World, topic: int, bits: int) -> int:
    """Another topic, drawn uniformly from those at least `game.min_distance` away. If none is, the farthest."""
    other = other_than(topic, world.model.topics, bits)
    if setting(world, LEAST_SQUARE) > 0:
        tries = 1
        while not _are_apart(world, topic, other):
            if tries == TRIES:
                return _from_all_topics(world, topic, other, mix(bits, FIRST_COUNTER))
            other = other_than(topic, world.model.topics, mix(bits, FIRST_COUNTER + tries))
            tries += 1
    return other


def _from_all_topics(world: World, topic: int, farthest: int, key: int) -> int:
    drawn = farthest
    candidates = 0
    for other in range(world.model.topics):
        if _square_distance(world, topic, other) > _square_distance(world, topic, farthest):
            farthest = other
        if _are_apart(world, topic, other):
            candidates += 1
            if below(mix(key, other), candidates) == 0:  # reservoir sampling
                drawn = other
    return drawn if candidates > 0 else farthest


def _are_apart(world: World, one: int, other: int) -> bool:
    return _square_distance(world, one, other) >= setting(world, LEAST_SQUARE)


def _square_distance(world: World, one: int, other: int) -> float:
    topics = world.model.views[0]
    square = 0.0
    for feature in range(world.model.features):
        gap = topics[one, feature] - topics[other, feature]
        square += gap * gap
    return square


def check_min_distance(point: Experiment) -> None:
    if not _keeps_its_distance(point):
        return
    if point.stimuli.domains:
        raise GpusomError("game.min_distance cannot be used with stimuli.domains, which have no unit in common")
    diagonal = _extent(stimulus_set_of(point.stimuli))[1]
    if (point.game.min_distance or 0) > diagonal * (1 + ROUNDING):
        raise GpusomError(
            f"game.min_distance={point.game.min_distance:g} is in the stimuli's own units, "
            f"in which no two are more than {diagonal:.3g} apart"
        )


def _keeps_its_distance(point: Experiment) -> bool:
    return bool(point.game.min_distance and point.game.distractors)


@lru_cache(maxsize=4)
def _extent(stimulus_set: StimulusSet) -> tuple[float, float]:
    """In the data's own units: the side of the unit cube, and the diagonal of the box that holds all stimuli."""
    rows = stimulus_set.table[: stimulus_set.rows].numpy()
    spans = np.ptp(rows, axis=0).astype(float) + 2 * stimulus_set.noise
    spans = spans.clip(max=1) if stimulus_set.clip else spans
    sides = np.unique(np.broadcast_to(stimulus_set.side, spans.shape)[spans > 0])
    if len(sides) > 1:
        raise GpusomError("game.min_distance is in the table's own units, and so needs stimuli.scale=none")
    side = float(sides[0]) if len(sides) else 1.0
    return side, side * float(np.linalg.norm(spans))
