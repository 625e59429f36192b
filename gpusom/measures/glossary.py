"""Say what the words in use mean."""

import numpy as np
import pandas as pd

from gpusom.agents.population.start import speller
from gpusom.errors import GpusomError
from gpusom.measures.naming_table import NamingTable
from gpusom.runtime.batch import Games
from gpusom.stimuli import colours, stimulus_set_of


def gloss(games: Games, run: int) -> pd.DataFrame:
    point = games.runs.settings_of(run)
    concepts = games.concepts
    if not ((stimulus_set := stimulus_set_of(point.stimuli)).space or stimulus_set.features) or point.stimuli.domains:
        raise GpusomError("only words for colours or for a table's rows can be glossed")
    words = NamingTable(games).names()[run].cpu().numpy()
    own = concepts.map_set[run]
    uses = pd.DataFrame(np.tile(concepts.topics[own].cpu().numpy(), (len(words), 1))).groupby(words.ravel())
    share = uses.size().drop(-1, errors="ignore").sort_values(ascending=False, kind="stable") / words.size
    table = pd.DataFrame({"word": list(map(speller(point), share.index)), "share": share.to_numpy()})
    means = uses.mean().loc[share.index].to_numpy()
    if stimulus_set.space:
        rgb = stimulus_set.shown(means)
        return table.assign(gloss=colours.nearest_names(rgb), red=rgb[:, 0], green=rgb[:, 1], blue=rgb[:, 2])
    if stimulus_set.names:
        counts = pd.crosstab(words.ravel(), np.tile(concepts.categories[own].cpu().numpy(), len(words)))
        table["gloss"] = [stimulus_set.names[label] for label in counts.idxmax(axis=1)[share.index]]
    names = [f"{name} (feature)" if name in table else name for name in stimulus_set.features]
    return table.join(pd.DataFrame(stimulus_set.in_own_units(means), columns=names))
