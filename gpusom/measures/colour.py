"""Put the World Color Survey to agents."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch

from gpusom.agents.population.start import speller
from gpusom.errors import GpusomError
from gpusom.games.scenes import stimuli_in_play
from gpusom.io.files import AnyPath
from gpusom.measures.naming_table import NamingTable, kept
from gpusom.runtime.batch import Games
from gpusom.settings.measures import Measures
from gpusom.stimuli import colours, stimulus_set_of
from gpusom.stimuli.stimulus_set import of_colours
from gpusom.stimuli.wcs import CONTROLS, MEASURES, PEOPLE
from gpusom.stimuli.wcs.archive import CHIPS, chip_colours, language_number, read_languages

if TYPE_CHECKING:
    from gpusom.stimuli.wcs.yardstick import Yardstick

WCS_MEASURES = [f"wcs_{name}" for name in (*MEASURES, *CONTROLS)]
TARGET_DISTANCE = "wcs_target_distance"
WCS_ON_REQUEST = [TARGET_DISTANCE, *(f"wcs_{name}" for name in PEOPLE)]  # not in the group `wcs`
# What release 0.1.0 stored lacks these.
LATER_MEASURES = [name for name in WCS_MEASURES if name.endswith("human_range") or "private" in name or "soft" in name]
NEEDS_COLOURS = "only agents who see colours, and nothing else, can take the survey"


def name_chips(games: Games, path: AnyPath) -> torch.Tensor:
    """[run, agent, chip]: each agent's word, or -1."""
    concepts = games.concepts
    rgb = torch.from_numpy(chip_colours(path))
    if games.game.word_for is not None:
        return _shown_directly(games, rgb.numpy())
    kinds, kind = concepts.sets.kinds(lambda point: point.stimuli)
    if any(stimulus_set_of(stimuli).space is None or stimuli.domains for stimuli in kinds):
        raise GpusomError(NEEDS_COLOURS)
    if games.game.concepts is None or not games.game.concepts.goes_by_distance:
        raise GpusomError("only agents who take the nearest node of a map, or have `word_for`, can take the survey")
    seen = [replace(stimuli, space=stimulus_set_of(stimuli).space) for stimuli in kinds]  # a table may settle `auto`
    views = torch.stack([of_colours(rgb, stimuli).table.view(-1, CHIPS, 3) for stimuli in seen])[kind]
    nodes = concepts.search(views.to(games.engine.device))
    return games.words_at(nodes).gather(2, nodes[concepts.map_set].long()).long().cpu()


def _shown_directly(games: Games, rgb: np.ndarray) -> torch.Tensor:
    """To agents without maps."""
    kinds, kind = games.runs.kinds(lambda point: point.stimuli)
    spaces = [stimuli_in_play(stimuli).space for stimuli in kinds]
    if None in spaces:
        raise GpusomError(NEEDS_COLOURS)
    chips = np.stack([colours.from_rgb(rgb, str(space)) for space in spaces])
    return games.words_for(torch.from_numpy(chips)[kind]).cpu()


def take_survey(games: Games, path: AnyPath) -> pd.DataFrame:
    words = name_chips(games, path)
    terms = []
    for point, answers in zip(games.runs.point.tolist(), words, strict=True):
        distinct, which = answers.flatten().unique(return_inverse=True)
        spell = speller(games.runs.points[point])
        terms.append(np.array([spell(word) or None for word in distinct.tolist()], object)[which.numpy()])
    language, speaker, chip = np.indices(words.shape).reshape(3, -1) + 1
    return pd.DataFrame({"language": language, "speaker": speaker, "chip": chip, "term": np.concatenate(terms)})


def check_survey(measures: Measures, path: str) -> None:
    """Refuse a survey that lacks what these measures need."""
    read_languages(path)
    if TARGET_DISTANCE in (*measures.final, *measures.curves):
        _target_number(path, measures.wcs_target)


def wcs_measure(name: str) -> Callable[[NamingTable], torch.Tensor]:
    column = name.removeprefix("wcs_")

    def take(table: NamingTable) -> torch.Tensor:
        if name == TARGET_DISTANCE:
            values = _distances_to_targets(table)
        elif column in PEOPLE:
            values = [yardstick.people[column] for yardstick in _yardsticks(table)]
        else:
            values = [run[column] for run in _measured(table, column in CONTROLS)]
        # Rounded, as the last bits of a matrix product depend on the number of threads.
        return torch.tensor([round(value, 8) for value in values], dtype=torch.float64)

    return take


@kept
def _measured(table: NamingTable, controls: bool) -> list[dict[str, float]]:
    """All measures at once. The controls take ten times as long as the rest."""
    judged = zip(_yardsticks(table), _counts(table), strict=True)
    return [yardstick.of_counts(counts, controls) for yardstick, counts in judged]


def _distances_to_targets(table: NamingTable) -> list[float]:
    from gpusom.stimuli.wcs.yardstick import yardstick_at

    runs = table.games.runs
    path = str(runs.points[0].stimuli.path)
    targets, target = runs.kinds(lambda point: point.measures.wcs_target)
    numbers = torch.tensor([_target_number(path, language) for language in targets])
    return list(map(yardstick_at(path).distance_to, _counts(table), numbers[target].tolist()))


def _target_number(path: str, language: str | None) -> int:
    if language is None:
        raise GpusomError(f"{TARGET_DISTANCE} needs measures.wcs_target, the number or name of a survey language")
    return language_number(path, language)


@kept
def _yardsticks(table: NamingTable) -> list["Yardstick"]:
    """[run]"""
    from gpusom.stimuli.wcs.yardstick import yardstick_at

    runs = table.games.runs
    halves, half = runs.kinds(lambda point: point.measures.wcs_languages)
    yardsticks = [yardstick_at(str(runs.points[0].stimuli.path), languages) for languages in halves]
    return [yardsticks[k] for k in half.tolist()]


def _counts(table: NamingTable) -> Iterator[np.ndarray]:
    """[chip, term] for each run."""
    from gpusom.stimuli.wcs.yardstick import counts_of

    chip = np.tile(np.arange(CHIPS), table.agents)
    for words in _answers(table):
        answered = words >= 0
        yield counts_of(chip[answered], words[answered]) if answered.any() else np.zeros((CHIPS, 1))


@kept
def _answers(table: NamingTable) -> np.ndarray:
    """[run, agent * chip]"""
    return name_chips(table.games, str(table.games.runs.points[0].stimuli.path)).flatten(1).numpy()
