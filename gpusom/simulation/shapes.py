"""Which points can share a batch."""

from collections.abc import Hashable

from gpusom.games.catalogue import built_in_game_of
from gpusom.runtime.declared import declared_by
from gpusom.settings import Experiment
from gpusom.settings.keys import stated_shape


def shape_key(point: Experiment) -> Hashable:
    """Equal for points whose runs can share a batch. `Order` adds the settings that size a user's arrays."""
    game = built_in_game_of(point)
    return stated_shape(point), declared_by(game).sizes(point) if game else ()
