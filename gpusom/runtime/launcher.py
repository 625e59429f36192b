"""Give the kernels of a batch what its game declares, and keep room in its tables."""

from collections.abc import Callable
from typing import Any

import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.lexicon.rows import lead
from gpusom.agents.population.networks import neighbours_of
from gpusom.agents.population.start import words_given
from gpusom.errors import GpusomError
from gpusom.games.catalogue import game_of
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.lattice import most_nearby, near_tables
from gpusom.kernels.streams import Purpose
from gpusom.maps.training import lattice_of
from gpusom.runtime.blocks import BLOCK, FEWEST_ROWS
from gpusom.runtime.declared import declared_by, size_of
from gpusom.runtime.own_arrays import OwnArrays
from gpusom.runtime.specialising import has_usual_width, settings_for, table_for
from gpusom.runtime.worlds import FIRST_WORD, Batch
from gpusom.settings import Experiment
from gpusom.settings.runs import Runs


class Launcher:
    """Making one loads the game, which may run a user's file."""

    def __init__(self, runs: Runs, concepts: Concepts, lexicon: Lexicon, arrays: OwnArrays) -> None:
        self.game = game_of(runs.points[0])
        self.concepts = concepts
        self.lexicon = lexicon
        self.arrays = arrays
        runs = runs.with_points(self.game.as_played)
        concepts.sets = concepts.sets.with_points(self.game.as_played)
        first = runs.points[0]
        declared = declared_by(self.game)
        if lexicon.nodes != size_of("node", first) or len(set(map(declared.sizes, runs.points))) > 1:
            raise GpusomError("these runs do not have the sizes that their game declares")
        arrays.declare(declared, first)
        totals = any(_for(point, self.game.totals) for point in runs.points)
        lexicon.rearrange(totals, lexicon.lanes if self.allows_waves else 1)
        self._step = max(_for(point, self.game.step) for point in runs.points)
        self._taught = max(1, self._step) * max(point.population.examples for point in runs.points)
        self._has_leads = any(function is lead for function in declared.functions)
        self._words_given = runs.each(words_given)
        self._first_word = int(self._words_given.max())
        self._batch = self._lay_out(runs)

    @property
    def allows_waves(self) -> bool:
        game = self.game
        per_run = declared_by(game).growing or any(array.axes[0] != "agent" for array in declared_by(game).arrays)
        return game.meet is not None and game.concept_model.frozen and game.consensus is None and not per_run

    def batch(self, playing: bool = True) -> Batch:
        """As the tables stand now. Unless it is `playing`, a user's code can change nothing."""
        on_cpu = self.concepts.engine.name == "numba"
        ahead = playing and on_cpu and self.game.meet is not None and self.game.concept_model.frozen
        prefetches = ahead and self.lexicon.agents * self.lexicon.nodes >= FEWEST_ROWS
        return self._batch._replace(
            weights=Array(self.concepts.weights, 1, open=playing and not self.game.concept_model.frozen),
            lexicon=self.lexicon.rows(self._has_leads, playing),
            rooms=self.arrays.rooms(),
            arrays=self.arrays.for_kernels(playing),
            playing=playing,
            block=BLOCK if prefetches or (ahead and self.game.rule) else None,
            prefetches=prefetches,
        )

    def skip_words(self, skipped: torch.Tensor) -> None:
        """Add [run] to the numbers of the words that are coined from now on."""
        first_words = self._words_given + skipped.cpu()
        self._first_word = int(first_words.max())
        self._batch.runs.tensor[:, FIRST_WORD] = first_words

    def make_room(self, played: int, end: int) -> None:
        """For at least one more game, and for the numbers that games up to number `end` can reach."""
        expected = min(4 * end, 5 * self.lexicon.agents * (self.lexicon.nodes + 4)) if self.game.stores else 0
        word = self._first_word + (end + 1) * self.game.coins
        risen = self._taught + played * self._step
        self.lexicon.prepare(self._batch.reserve, expected, word, risen, (end - played + 1) * self._step)
        self.arrays.make_room()

    def _lay_out(self, runs: Runs) -> Batch:
        concepts = self.concepts
        device = concepts.engine.device
        model_device = concepts.engine.model_device
        first = runs.points[0]
        radii, radius = runs.kinds(lambda point: point.game.radius)
        near = torch.from_numpy(near_tables(lattice_of(first.map), radii, first.stimuli.domain_count))
        neighbours = neighbours_of(runs)
        agents = self.lexicon.agents
        starts = (
            neighbours.starts.unfold(0, agents + 1, agents) if len(neighbours.starts) > 1 else neighbours.starts[None]
        )
        widths = torch.tensor([most_nearby(lattice_of(first.map), each) for each in radii])
        per_run = [runs.keys(Purpose.GAMES), concepts.map_set, radius, neighbours.graph, self._words_given]
        per_run.append(widths[radius])
        settings, all_default = settings_for(self.game, runs, widths.tolist(), model_device)
        # Unrolling the loops over nearby nodes takes a CPU's compiler little time, and a GPU's much.
        unrolled = all_default or (concepts.engine.name == "numba" and has_usual_width(self.game, widths.tolist()))
        return Batch(
            runs=Array(torch.stack(per_run, 1).to(device), 1),
            weights=Array(concepts.weights),
            bmus=Array(concepts.bmus),
            views=Array(concepts.views, 1),
            near=Array(near.to(device), int(unrolled)),
            percepts=Array(concepts.weights.new_zeros(self.lexicon.pools, concepts.views.shape[3]), 1),
            first_neighbours=Array(starts.contiguous().to(device)),
            neighbours=Array(neighbours.lists.to(device)),
            lexicon=None,  # type: ignore[arg-type]  # this and the arrays move as they grow, so `batch` fills them in
            # Each stored word may double a row, and pooling needs a hash table.
            reserve=2 * self.game.stores * (1 + self.lexicon.totals) + 2 * near.shape[2],
            rooms=(),
            settings=settings,
            arrays={},
            tables={table: table_for(table, runs, model_device) for table in declared_by(self.game).tables},  # type: ignore[misc]
            definition=self.game,
            all_default=all_default,
            playing=True,
            block=None,
            prefetches=False,
        )


def _for(point: Experiment, declared: Callable[[Experiment], Any] | Any) -> Any:
    return declared(point) if callable(declared) else declared
