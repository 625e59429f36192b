"""The measures by name: gpusom's, and users' own."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.io.plugins import load_from
from gpusom.measures import concepts, language
from gpusom.measures.colour import WCS_MEASURES, wcs_measure
from gpusom.measures.naming_table import NamingTable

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
GROUPS = {"all": ALL, "wcs": WCS_MEASURES}
LABELS = ("wcs_nearest_language",)  # numbers that name something, and so have no mean
RESERVED = (*GROUPS, "cs", "point", "repetition", "game", "runs", *BUILT_IN)
_added: dict[str, Callable[[Any], Any]] = {}


def add_measure(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Make a function from a Simulation to a number per run available under its name. Also a decorator."""
    _added[_allowed(function.__name__)] = function
    return function


def expand(names: Iterable[str]) -> list[str]:
    """Without repeats, with `all` and `wcs` spelt out, and with CS first."""
    return list(dict.fromkeys(["cs", *(n for name in names for n in GROUPS.get(name, [name]))]))


def column_of(name: str) -> str:
    return name.rpartition(":")[2]


def users_measure(name: str) -> Callable[[Any], Any]:
    """One that was added, or FILE.py:FUNCTION."""
    file, _, function = name.rpartition(":")
    if file:
        return load_from(file, _allowed(function))
    if name not in _added:
        raise GpusomError(f"{name} is not a measure: use {', '.join([*BUILT_IN, *_added])}, all or FILE.py:FUNCTION")
    return _added[name]


def _allowed(name: str) -> str:
    if name in RESERVED or name.endswith(("_low", "_high", "_sd")) or not name.isidentifier():
        raise GpusomError(f"a measure cannot be named {name}")
    return name
