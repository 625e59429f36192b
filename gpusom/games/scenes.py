"""Scenes of stimuli in the data's own units, for games whose agents have no maps."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from gpusom.errors import GpusomError
from gpusom.games.declarations import own_table
from gpusom.games.world import World, below, table
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import mix
from gpusom.settings import Experiment, Stimuli
from gpusom.stimuli import stimulus_set_of
from gpusom.stimuli.stimulus_set import StimulusSet

BLIND_DRAWS = 32  # before the rows that are left are counted
TRIAL_SCENES = 200


def stimuli_in_play(settings: Stimuli) -> StimulusSet:
    """Unless a space is chosen, colours are in CIELAB, whose distances are the ones that the field uses."""
    stimulus_set = stimulus_set_of(settings)
    if stimulus_set.space and settings.space == "auto":
        stimulus_set = stimulus_set_of(replace(settings, space="lab"))
    if stimulus_set.labels is None:
        raise GpusomError("this game needs a table, or else colours in a stimuli.space other than rgb")
    return stimulus_set


def stimulus_rows(point: Experiment) -> np.ndarray:
    """[row, feature]: all of the stimuli, in their own units, and in a random order that never changes."""
    return _rows_of(stimuli_in_play(point.stimuli))


def stimulus_colours(point: Experiment, rows: np.ndarray) -> np.ndarray:
    """[row, 3] sRGB for these rows of `stimulus_rows`: their colours, or else their first three features."""
    stimulus_set = stimuli_in_play(point.stimuli)
    return stimulus_set.shown(stimulus_set.table.numpy()[rows])


STIMULI = own_table(stimulus_rows)


def squared_distance(one: Array, other: Array) -> float:
    """Between two rows of numbers, such as stimuli."""
    total = 0.0
    for feature in range(len(one)):
        gap = one[feature] - other[feature]
        total += gap * gap
    return total


def draw_scene(world: World, scene: Array, min_distance: float, key: int) -> None:
    """Fill `scene` with rows of STIMULI, each drawn among those more than `min_distance` from the earlier ones.

    If none is left it starts again, so a game must first have passed `check_scenes`.
    """
    drawn = 0
    turn = 0
    while drawn < len(scene):
        row = _distant_row(table(world, STIMULI), scene, drawn, min_distance, mix(key, turn))
        scene[drawn] = row
        drawn = drawn + 1 if row >= 0 else 0
        turn += 1


def check_scenes(point: Experiment, size: int, min_distance: float) -> None:
    """Refuse stimuli among which a scene of this size is impossible, or so rare that drawing one would take ages."""
    _try_scenes(stimuli_in_play(point.stimuli), size, min_distance)


def _rows_of(stimulus_set: StimulusSet) -> np.ndarray:
    return stimulus_set.in_own_units(stimulus_set.table[: stimulus_set.rows].numpy())


@lru_cache(maxsize=16)
def _try_scenes(stimulus_set: StimulusSet, size: int, min_distance: float) -> None:
    rows = _rows_of(stimulus_set)
    span = np.linalg.norm(np.ptp(rows, axis=0))
    random = np.random.default_rng(0)
    for _ in range(TRIAL_SCENES if min_distance < span else 0):
        left = rows
        for _ in range(size - 1):
            if len(left):
                left = left[((left - random.choice(left)) ** 2).sum(1) > min_distance**2]
        if len(left):
            return
    raise GpusomError(
        f"game.min_distance={min_distance:g} is too large for scenes of {size} of these stimuli, "
        f"which span {span:.3g} in their own units"
    )


def _distant_row(stimuli: Array, scene: Array, drawn: int, min_distance: float, key: int) -> int:
    """-1 if there is none."""
    for turn in range(BLIND_DRAWS):
        row = below(mix(key, turn), len(stimuli))
        if _is_distant(stimuli, row, scene, drawn, min_distance):
            return row
    chosen = -1
    count = 0
    for row in range(len(stimuli)):
        if _is_distant(stimuli, row, scene, drawn, min_distance):
            count += 1
            if below(mix(key, -count), count) == 0:
                chosen = row
    return chosen


def _is_distant(stimuli: Array, row: int, scene: Array, drawn: int, min_distance: float) -> bool:
    distant = True
    for k in range(drawn):
        distant &= squared_distance(stimuli[row], stimuli[scene[k]]) > min_distance * min_distance
    return distant
