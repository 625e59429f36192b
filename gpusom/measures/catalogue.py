"""The measures by name: gpusom's, and users' own."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.games.catalogue import built_in_game_of
from gpusom.games.game import Game
from gpusom.io.plugins import load_from
from gpusom.measures import concepts, language
from gpusom.measures.colour import WCS_MEASURES, wcs_measure
from gpusom.measures.naming_table import NamingTable
from gpusom.settings import Experiment

BUILT_IN: dict[str, Callable[[NamingTable], torch.Tensor]] = {
    measure.__name__: measure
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
BUILT_IN |= {measure.__name__: measure for measure in concepts.MEASURES}
BUILT_IN |= {name: wcs_measure(name) for name in WCS_MEASURES}
OF_CONSENSUS = ("consensus", "consensus_game")
GROUPS = {"all": ALL, "wcs": WCS_MEASURES}
LABELS = ("wcs_nearest_language",)  # numbers that name something, and so have no mean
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


def known_measures(point: Experiment, names: Iterable[str]) -> list[str]:
    """Those that a stored run must have, as far as that can be said without running a user's file."""
    game = built_in_game_of(point)
    if game and game.play is None:
        return []
    return expand(names, game) if game else expand(name for name in names if name != "all")


def applies(game: Game, name: str) -> bool:
    """Whether a built-in measure means anything in this game."""
    return game.choose is not None or (name in OF_CONSENSUS and game.has_consensus)


def check_names(names: Iterable[str], game: Game) -> None:
    own = [_allowed(name) for name in game.measure_names]
    for name in expand(names, game):
        if name in BUILT_IN and not applies(game, name):
            needs = "`consensus`" if name in OF_CONSENSUS else "`concepts` and `choose`"
            raise GpusomError(f"the measure {name} needs a game that declares {needs}")
        if name not in ("cs", *BUILT_IN, *own):
            users_measure(name, own)


def column_of(name: str) -> str:
    return name.rpartition(":")[2]


def users_measure(name: str, of_the_game: Iterable[str] = ()) -> Callable[[Any], Any]:
    """One that was added, or FILE.py:FUNCTION."""
    file, _, function = name.rpartition(":")
    if file:
        return load_from(file, _allowed(function))
    if name not in _added:
        known = ", ".join([*of_the_game, *BUILT_IN, *_added])
        raise GpusomError(f"{name} is not a measure: use {known}, all or FILE.py:FUNCTION")
    return _added[name]


def _allowed(name: str) -> str:
    if name in RESERVED or name.endswith(("_low", "_high", "_sd")) or not name.isidentifier():
        raise GpusomError(f"a measure cannot be named {name}")
    return name
