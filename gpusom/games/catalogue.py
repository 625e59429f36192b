"""Find a game or a rule by its name, or in a user's file."""

import pkgutil
from typing import Any

from gpusom.errors import GpusomError
from gpusom.games.game import Game
from gpusom.games.naming import naming
from gpusom.games.rule import Rule
from gpusom.games.validation import validated
from gpusom.io.plugins import module_of
from gpusom.settings import Experiment
from gpusom.settings.registry import GAMES, RULES, TASKS


def game_of(point: Experiment) -> Game:
    """This runs the user's file, if the settings name one."""
    if point.task in TASKS:
        return pkgutil.resolve_name(TASKS[point.task])
    found = _find(point.game.kind, GAMES, "game", Game)
    return found if isinstance(found, Game) else found(point)


def built_in_game_of(point: Experiment) -> Game | None:
    """For where no user's code may run."""
    return None if point.game.files else game_of(point)


def by_its_rule(point: Experiment) -> Game:
    return naming(_find(point.game.rule, RULES, "rule", Rule))


def _find(name: str, built_in: dict[str, str], variable: str, kind: type) -> Any:
    if name in built_in:
        return pkgutil.resolve_name(built_in[name])
    module = module_of(name)
    if not hasattr(module, variable):
        for other, key in (("game", "game.kind"), ("rule", "game.rule")):
            if isinstance(getattr(module, other, None), Game | Rule):
                raise GpusomError(f"{name} defines `{other}`, not `{variable}`: run it with {key}={name}")
        raise GpusomError(f"{name} does not define `{variable}`")
    found = getattr(module, variable)
    if not isinstance(found, kind):
        raise GpusomError(f"`{variable}` in {name} must be a gpusom.rules.{kind.__name__}")
    return validated(found, name)
