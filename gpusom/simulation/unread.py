"""Refuse the settings that a game would ignore."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from functools import lru_cache
from itertools import filterfalse

from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.games.declarations import Parameter
from gpusom.games.game import Game
from gpusom.kernels.compiler.source import is_users, reached
from gpusom.runtime.declared import declared_by
from gpusom.settings import Experiment
from gpusom.settings.fields import Group

GROUPS = [field.name for field in fields(Experiment) if isinstance(field.default, Group) and field.name != "measures"]
OF_THE_NETWORK = ("size", "network", "degree", "rewiring", "communities", "mixing", "contact", "edges")
# The runtime sees to these, or they are checked by themselves.
OF_EVERY_GAME = {f"population.{name}" for name in (*OF_THE_NETWORK, "turnover")}
OF_EVERY_GAME |= {"game.kind", "game.own", "game.stop_at_consensus"}
# The naming game's other options are taken under any rule, so that one base experiment serves them all.
SELDOM_OF_A_RULE = {"game.objects", "game.words", "game.topic_choice", "game.memory", "game.min_distance"}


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
    """Of the game of this point. One that does not say is taken to read all that it might."""
    game = game_of(point)
    if game.reads is None:
        return Experiment.specs().keys() - _surely_unread(game, point)
    return _with_those_of_every_game(tuple(game.reads(point) if callable(game.reads) else game.reads))


def _surely_unread(game: Game, point: Experiment) -> set[str]:
    """Options that change nothing that the game's functions get."""
    population = point.population
    unread = {"population.bottleneck"} if population.generations == 1 else set()
    if game.play is None or not _only_parameters_read_settings(game):
        return unread
    options = {key for key in _changed_in(point.game) if key not in (*OF_EVERY_GAME, "game.radius", "game.rule")}
    if game.rule:
        options &= SELDOM_OF_A_RULE
    elif population.network_kind.has_lists or population.separate_communities:
        options.add("population.network")
    parameters = _parameters_of(game)

    def readings(key: str, value: object) -> list[object] | None:
        try:
            other = point.replace({key: value})
        except GpusomError:
            return None
        return [parameter.read(other) for parameter in parameters]

    def matters(key: str) -> bool:
        """More than the default is tried, as that may stand for the very value that was given."""
        spec = Experiment.specs()[key]
        others = (spec.low, spec.high) if spec.kind in (int, float) else spec.choices
        given = readings(key, point[key])
        return any(readings(key, value) not in (None, given) for value in (spec.default, *others))

    return unread | set(filterfalse(matters, options))


def _only_parameters_read_settings(game: Game) -> bool:
    own_tables = any(is_users(table.make) for table in declared_by(game).tables)
    own_resolve = game.rule is None and is_users(game.resolve)
    return not own_tables and not own_resolve and all(map(callable, game.measures))


@lru_cache(maxsize=64)
def _parameters_of(game: Game) -> list[Parameter]:
    named = [value for value in reached(game.functions()) if isinstance(value, Parameter)]
    return [*named, *declared_by(game).sizing]


@lru_cache(maxsize=64)
def _with_those_of_every_game(keys: tuple[str, ...]) -> set[str]:
    ungrouped = (key for key in Experiment.specs() if key.partition(".")[0] not in GROUPS)
    return {*keys, *OF_EVERY_GAME, *ungrouped}


@lru_cache(maxsize=256)
def _changed_in(group: Group) -> list[str]:
    return [group.prefix + name for name, spec in group.specs().items() if group[name] != spec.default]
