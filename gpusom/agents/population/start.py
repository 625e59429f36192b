"""The words that agents know before the first game. They take the lowest word numbers."""

import logging
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from gpusom.agents.domains import placed
from gpusom.agents.lexicon.spelling import spell
from gpusom.errors import GpusomError
from gpusom.io import held_data
from gpusom.io.plugins import digest_of
from gpusom.settings import Experiment, Stimuli
from gpusom.stimuli import category_count, colours, feature_count, stimulus_set_of
from gpusom.stimuli.stimulus_set import StimulusSet

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("gpusom")


class Given(NamedTuple):
    """Each row has an agent store a word at its BMU for a stimulus."""

    agent: torch.Tensor  # [row]
    word: torch.Tensor  # [row]
    times: torch.Tensor  # [row]
    stimulus: torch.Tensor  # [view, row, feature]: as it is, and then as the colour-blind see it
    spellings: list[str]  # of the words


def given_of(point: Experiment) -> Given | None:
    if point.population.wcs_language:
        return _speakers(point.stimuli, point.population.wcs_language, point.population.size)
    if point.population.lexicon is None:
        return None
    path = point.population.lexicon
    digests = "" if held_data.is_held(path) else digest_of(path), stimulus_set_of(point.stimuli).digest
    given = _read(path, point.stimuli, digests)
    if given.agent.max() >= point.population.size:
        raise GpusomError(f"{path} names agent {int(given.agent.max())}, but population.size={point.population.size}")
    return given


def languages_of(point: Experiment) -> torch.Tensor:
    """[agent]: which of the ready-made languages each starts with, or -1. Each has a word per category."""
    population = point.population
    agent = torch.arange(point.population.size)
    if population.lexicon or population.wcs_language:
        return agent * 0 - 1
    language = agent * population.languages // population.free if population.languages else agent * 0 - 1
    return torch.where(agent < population.free, language, population.languages)


def words_given(point: Experiment) -> int:
    if given := given_of(point):
        return len(given.spellings)
    languages = point.population.languages + (point.population.free < point.population.size)
    return languages and languages * category_count(point.stimuli)


def speller(point: Experiment) -> Callable[[int], str]:
    """Given words keep their spellings. A coined word that would share one gets apostrophes."""
    given = given_of(point)
    spellings = given.spellings if given else []
    taken = set(spellings)

    def spelt(word: int) -> str:
        if 0 <= word < len(spellings):
            return spellings[word]
        spelling = spell(word)
        while spelling in taken:
            spelling += "'"
        return spelling

    return spelt


@lru_cache(maxsize=128)
def _read(source: str, stimuli: Stimuli, digests: tuple[str, str]) -> Given:
    from gpusom.io.spreadsheets.columns import names_in, numbers
    from gpusom.stimuli.tables import cells_of

    path = Path(source)
    table = cells_of(source, known=("agent", "word"))
    if not {"agent", "word"} <= set(table):
        raise GpusomError(f"{path} needs the columns agent and word, and one for each feature of the stimulus")
    whole = numbers(table.assign(count=table.get("count", 1))[["agent", "count"]], path)
    if not ((whole >= [0, 1]) & (whole < 2**31) & (whole == whole.round())).all():
        raise GpusomError(f"{path}: agents must be whole numbers from 0, and counts whole numbers from 1")
    word, spellings = names_in(table["word"])
    if "" in spellings:
        raise GpusomError(f"{path} has a row without its word")
    stimulus = _in_their_domains(table.drop(columns=["agent", "word", "count"], errors="ignore"), stimuli, path)
    agent, count = torch.from_numpy(whole).long().unbind(1)
    return Given(agent, torch.from_numpy(word), count, stimulus, spellings)


def _in_their_domains(table: "pd.DataFrame", stimuli: Stimuli, path: Path) -> torch.Tensor:
    """[view, row, feature]. With several domains, the column `domain` numbers each row's; the default is the first."""
    from gpusom.io.spreadsheets.columns import numbers

    domains = stimuli.each_domain
    domain = np.zeros(len(table))
    if stimuli.domains and "domain" in table:
        domain = numbers(table[["domain"]], path)[:, 0]
        table = table.drop(columns="domain")
    if not np.isin(domain, range(len(domains))).all():
        raise GpusomError(f"{path}: domain must be a whole number from 0, the first, to {len(domains) - 1}")
    seen = torch.empty(2 if stimuli.colour_blind else 1, len(table), feature_count(stimuli), dtype=torch.float32)
    for number, own in enumerate(domains):
        if (rows := domain == number).any():
            seen[:, rows] = _views(_stimuli(table[rows], stimulus_set_of(own), path), stimuli, number)
    return seen


def _views(values: np.ndarray, stimuli: Stimuli, domain: int) -> torch.Tensor:
    """[view, row, feature] as maps take them, from sRGB or from the domain's own units."""
    own = stimuli.each_domain[domain]
    views = [values, colours.as_seen_with(values, own.deficiency)] if own.colour_blind else [values]
    seen = torch.from_numpy(np.stack([stimulus_set_of(own).as_seen(view) for view in views]))
    return placed(seen, domain, feature_count(stimuli)) if stimuli.domains else seen


def _stimuli(table: "pd.DataFrame", stimulus_set: StimulusSet, path: Path) -> np.ndarray:
    """[row, feature] in sRGB or in the stimuli's own units, from the columns that name them."""
    from gpusom.stimuli.colour_columns import SPACES, as_rgb, channels, is_hex

    if stimulus_set.space:
        options = [(list(names), notation) for names, notation in SPACES.items()]
        codes = [name for name in table if is_hex(table[name])]
        options += [(codes, "hex")] * (len(codes) == 1)
    else:
        options = [(list(stimulus_set.features or ["size"]), "")]
    found = [(names, notation) for names, notation in options if set(names) <= set(table)]
    if not found:
        raise GpusomError(
            f"{path} needs the columns {', '.join(options[0][0])} for the stimulus, and has {list(table)[:30]}"
        )
    names, notation = found[0]
    if unused := [name for name in table if name not in names and not name.startswith("unnamed")]:
        log.info("%s: the columns %s are not used.", path, ", ".join(unused[:30]))
    values = channels(table[names], notation, path)
    if not (abs(values) <= 1e15).all():
        raise GpusomError(f"{path} has a row without its whole stimulus, in finite numbers")
    return as_rgb(values, notation, path)[0] if notation else values


@lru_cache(maxsize=128)
def _speakers(stimuli: Stimuli, language: int, agents: int) -> Given:
    """Agents take the speakers' answers in turn."""
    from gpusom.stimuli.wcs.archive import chip_colours, read_wcs

    answers = read_wcs(str(stimuli.path)).query(f"language == {language}").dropna()
    if answers.empty:
        raise GpusomError(f"population.wcs_language={language} has no answers in {stimuli.path}")
    speakers, speaker = np.unique(answers["speaker"], return_inverse=True)
    agent, row = np.nonzero(np.arange(agents)[:, None] % len(speakers) == speaker)
    spellings, word = np.unique(answers["term"].to_numpy(str), return_inverse=True)
    chips = _views(chip_colours(str(stimuli.path)), stimuli, 0)[:, answers["chip"].to_numpy()[row] - 1]
    once = torch.ones(len(row), dtype=torch.int64)
    return Given(torch.from_numpy(agent), torch.from_numpy(word[row]), once, chips, spellings.tolist())
