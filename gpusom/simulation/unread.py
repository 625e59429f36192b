"""Refuse the settings that a game would ignore."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from functools import lru_cache

from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.settings import Experiment
from gpusom.settings.fields import Group

GROUPS = [field.name for field in fields(Experiment) if isinstance(field.default, Group) and field.name != "measures"]
OF_THE_NETWORK = ("size", "network", "degree", "rewiring", "communities", "mixing", "contact", "edges")
# The runtime sees to these, or they are checked by themselves.
OF_EVERY_GAME = {f"population.{name}" for name in (*OF_THE_NETWORK, "turnover")}
OF_EVERY_GAME |= {"game.kind", "game.own", "game.stop_at_consensus"}


def refuse_unread(points: Sequence[Experiment]) -> None:
    """A setting may differ from its default if, in some point of the same game, that game reads it."""
    changed = defaultdict[str, set[str]](set)
    read = defaultdict[str, set[str]](set)
    for point in points:
        changed[point.game.kind].update(*(_changed_in(point[name]) for name in GROUPS))
        read[point.game.kind].update(settings_read(point))
    for kind, keys in changed.items():
        if unread := sorted(keys - read[kind]):
            raise GpusomError(f"{unread[0]} has no meaning in game={kind} with these settings: leave it out")


def settings_read(point: Experiment) -> Collection[str]:
    """Of the game of this point. One that does not say is taken to read them all."""
    reads = game_of(point).reads
    if reads is None:
        return Experiment.specs()
    return _with_those_of_every_game(tuple(reads(point) if callable(reads) else reads))


@lru_cache(maxsize=64)
def _with_those_of_every_game(keys: tuple[str, ...]) -> set[str]:
    ungrouped = (key for key in Experiment.specs() if key.partition(".")[0] not in GROUPS)
    return {*keys, *OF_EVERY_GAME, *ungrouped}


@lru_cache(maxsize=256)
def _changed_in(group: Group) -> list[str]:
    return [group.prefix + name for name, spec in group.specs().items() if group[name] != spec.default]
