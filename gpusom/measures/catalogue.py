"""The measures by name: gpusom's, and users' own."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.games.catalogue import built_in_game_of
from gpusom.games.game import Game
from gpusom.io.plugins import load_from
from gpusom.measures import concepts, language
from gpusom.measures.colour import WCS_MEASURES, WCS_ON_REQUEST, wcs_measure
from gpusom.measures.naming_table import NamingTable
from gpusom.settings import Experiment


@dataclass(frozen=True)
class Measure:
    take: Callable[[NamingTable], torch.Tensor]
    of_consensus: bool = False  # whether it needs only the game's notion of that, and no words
    asks_the_survey: bool = False  # whether agents name its chips, and are compared with its languages
    is_label: bool = False  # a number that names something, and so has no mean


BUILT_IN = {
    measure.__name__: Measure(measure, of_consensus=measure in (language.consensus, language.consensus_game))
    for measure in (
        language.coherence,
        language.decoding_accuracy,
        language.active_vocabulary,
        language.passive_vocabulary,
        language.words_alive,
        language.synonymy,
        language.polysemy,
        language.mutual_information,
        language.top_word_share,
        language.given_share,
        language.agreement_within,
        language.agreement_between,
        language.consensus,
        language.consensus_game,
        language.peak_words,
    )
}
ALL = list(BUILT_IN)
BUILT_IN |= {measure.__name__: Measure(measure) for measure in concepts.MEASURES}
BUILT_IN |= {
    name: Measure(wcs_measure(name), asks_the_survey=True, is_label=name == "wcs_nearest_language")
    for name in (*WCS_MEASURES, *WCS_ON_REQUEST)
}
OF_CONSENSUS = [name for name, measure in BUILT_IN.items() if measure.of_consensus]
GROUPS = {"all": ALL, "wcs": WCS_MEASURES}
LABELS = [name for name, measure in BUILT_IN.items() if measure.is_label]
RESERVED = (*GROUPS, "cs", "point", "repetition", "game", "runs", *BUILT_IN)
_added: dict[str, Callable[[Any], Any]] = {}


def add_measure(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Make a function from a Simulation to a number per run available under its name. Also a decorator."""
    _added[_allowed(function.__name__)] = function
    return function


def expand(names: Iterable[str], game: Game | None = None) -> list[str]:
    """Without repeats, with `all` and `wcs` spelt out, and with CS first. The naming game's `all` is the default."""
    if game and game.play is None:
        return game.measure_names
    groups = GROUPS | ({"all": [*filter(partial(applies, game), ALL), *game.measure_names]} if game else {})
    return list(dict.fromkeys(["cs", *(each for name in names for each in groups.get(name, [name]))]))


def ask_the_survey(names: Iterable[str]) -> bool:
    """Whether any of these measures does."""
    return any(BUILT_IN[name].asks_the_survey for name in expand(names) if name in BUILT_IN)


def known_measures(point: Experiment, names: Iterable[str]) -> list[str]:
    """Those that a stored run must have, as far as that can be said without running a user's file."""
    game = built_in_game_of(point)
    if game and game.play is None:
        return []
    return expand(names, game) if game else expand(name for name in names if name != "all")


def applies(game: Game, name: str) -> bool:
    """Whether a built-in measure means anything in this game."""
    if BUILT_IN[name].asks_the_survey and game.word_for is not None:
        return True
    return game.choose is not None or (name in OF_CONSENSUS and game.has_consensus)


def check_names(names: Iterable[str], game: Game) -> None:
    own = [_allowed(name) for name in game.measure_names]
    for name in expand(names, game):
        if name in BUILT_IN and not applies(game, name):
            needs = "`consensus`" if name in OF_CONSENSUS else "`choose`"
            instead = f"; this one has {', '.join(expand(['all'], game))}"
            raise GpusomError(f"the measure {name} needs a game that declares {needs}{instead}")
        if name not in ("cs", *BUILT_IN, *own):
            users_measure(name, [*own, *filter(partial(applies, game), BUILT_IN)])


def column_of(name: str) -> str:
    return name.rpartition(":")[2]


def users_measure(name: str, others: Iterable[str] = BUILT_IN) -> Callable[[Any], Any]:
    """One that was added, or FILE.py:FUNCTION."""
    file, _, function = name.rpartition(":")
    if file:
        return load_from(file, _allowed(function))
    if name not in _added:
        raise GpusomError(
            f"{name} is not a measure: use {', '.join([*others, *_added])}, all or FILE.py:FUNCTION, "
            "or list its function in your model's `measures`"
        )
    return _added[name]


def _allowed(name: str) -> str:
    if name in RESERVED or name.endswith(("_low", "_high", "_sd")):
        raise GpusomError(f"a measure cannot be named {name}, as gpusom's tables use that name: rename its function")
    if not name.isidentifier():
        raise GpusomError(f"a measure cannot be named {name}: write it with def")
    return name
