"""Put the World Color Survey to agents."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from gpusom.agents.population.start import speller
from gpusom.errors import GpusomError
from gpusom.games.scenes import stimuli_in_play
from gpusom.io.files import AnyPath
from gpusom.measures.naming_table import NamingTable, kept
from gpusom.runtime.batch import Games
from gpusom.stimuli import colours, stimulus_set_of
from gpusom.stimuli.stimulus_set import of_colours
from gpusom.stimuli.wcs import CONTROLS, MEASURES
from gpusom.stimuli.wcs.archive import CHIPS, chip_colours

WCS_MEASURES = [f"wcs_{name}" for name in (*MEASURES, *CONTROLS)]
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
    node = concepts.search(views.to(games.engine.device))[concepts.map_set]
    agent = torch.arange(node.shape[0] * node.shape[1], device=node.device).view(*node.shape[:2], 1)
    asked, which = (agent * games.lexicon.nodes + node).unique(return_inverse=True)
    return games.ask(asked)[which].cpu()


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


def wcs_measure(name: str) -> Callable[[NamingTable], torch.Tensor]:
    return lambda survey: torch.tensor(
        [run[name.removeprefix("wcs_")] for run in _measured(survey)], dtype=torch.float64
    )


@kept
def _measured(survey: NamingTable) -> list[dict[str, float]]:
    """All of them at once."""
    from gpusom.stimuli.wcs.yardstick import counts_of, yardstick_at

    path = str(survey.games.runs.points[0].stimuli.path)
    chip = np.tile(np.arange(CHIPS), survey.agents)
    rows = []
    for words in name_chips(survey.games, path).flatten(1).numpy():
        counts = counts_of(chip[words >= 0], words[words >= 0]) if (words >= 0).any() else np.zeros((CHIPS, 1))
        # Rounded, as the last bits of a matrix product depend on the number of threads.
        rows.append({name: round(value, 8) for name, value in yardstick_at(path).of_counts(counts, True).items()})
    return rows
