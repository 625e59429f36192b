"""What the kernels of a batch are given: its rule, its tables, and room in its lexicons."""

from dataclasses import replace
from typing import Any

import torch

from gpusom.agents.concepts import Concepts
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.population.networks import Neighbours, neighbours_of
from gpusom.games.naming import FIRST_WORD
from gpusom.games.rules import rule_of
from gpusom.games.steps import has_options
from gpusom.games.world import Model, Society
from gpusom.kernels.channels import Mind
from gpusom.kernels.lattice import near_tables
from gpusom.kernels.link import Function, Program
from gpusom.kernels.samples import NOISE_STEPS
from gpusom.kernels.streams import Purpose
from gpusom.maps.training import lattice_of
from gpusom.runtime import loop, waves
from gpusom.runtime.prefetch import FEWEST_ROWS
from gpusom.runtime.specialising import defaults_of, knobs_of, program_for, values_of
from gpusom.settings.runs import Runs


class Arena:
    """Making one loads the rule."""

    def __init__(self, runs: Runs, concepts: Concepts, lexicon: Lexicon, mind: Mind) -> None:
        self.runs, self.concepts, self.engine, self.lexicon = runs, concepts, concepts.engine, lexicon
        self.rule, self._mind = rule_of(runs.points[0].game.rule), mind
        self._resolved = replace(runs, points=[self.rule.resolve(point) for point in runs.points])
        self._has_options = any(map(has_options, runs.points))
        self._step = self.rule.step or max(max(point.game.first_score, point.game.gain) for point in runs.points)
        if self.rule.totals or any(point.game.unknown == "lexicon" for point in runs.points):
            lexicon.keep_totals()
        self._lay_out(neighbours_of(runs))
        # In rows of the greatest length: each stored word may double a row, and pooling needs a tally.
        self.reserve = 2 * self.rule.stores * (1 + lexicon.totals) + 2 * self._model.width
        self._skipped = torch.zeros(len(runs), dtype=torch.int64)
        self._most_skipped = 0
        self._linked: dict[tuple[Function, bool], tuple[Program, Model]] = {}

    def launch(self, entry: Function, state: type, lanes: int, *rest: Any, recording: bool = False) -> None:
        """Run `entry` on a `state` that starts with the model, society, mind and lexicon, and ends in `rest`."""
        if (entry, recording) not in self._linked:
            self._linked[entry, recording] = self._link(entry, recording)
        program, model = self._linked[entry, recording]
        self.engine.launch(program, state(model, self._society, self._mind, self.lexicon.rows, *rest), lanes)

    def skip_words(self, skipped: torch.Tensor) -> None:
        """Add [run] to the numbers of the words that are coined from now on."""
        if not torch.equal(skipped, self._skipped):
            self._skipped = skipped.clone()
            self._most_skipped = int(skipped.max())
            self._linked.clear()

    def prepare(self, played: int, end: int) -> None:
        """For games up to number `end`. Given words, which come first, are far fewer than 2**27."""
        expected = min(4 * end, 5 * self.lexicon.agents * (self.lexicon.nodes + 8))
        word = end + (1 << 27) + self._most_skipped
        self.lexicon.prepare(self.reserve, expected, word, played * self._step, (end - played) * self._step)

    def _lay_out(self, neighbours: Neighbours) -> None:
        device, first, concepts = self.engine.device, self.runs.points[0], self.concepts
        radii, radius = self._resolved.kinds(lambda point: point.game.radius)
        near = torch.from_numpy(near_tables(lattice_of(first.map), radii, first.stimuli.domain_count))
        per_run = torch.stack([self.runs.keys(Purpose.GAMES), concepts.map_set, radius, neighbours.graph], 1)
        noise = self.runs.each(lambda point: point.game.perception_noise / NOISE_STEPS, torch.float32)
        near, per_run, noise, starts, lists = (table.to(device) for table in (near, per_run, noise, *neighbours[:2]))
        _, views, topics, features = concepts.views.shape
        percepts = concepts.weights.new_zeros(self.lexicon.pools, features)
        self._model = Model(concepts.bmus, near, None, per_run, topics, near.shape[2], 0)
        self._society = Society(starts, lists, concepts.weights, concepts.views, noise, percepts, features, views)

    def _link(self, entry: Function, recording: bool) -> tuple[Program, Model]:
        values = self._resolved.each(lambda point: [*values_of(self.rule, entry, point), 0])
        if FIRST_WORD in (knobs := knobs_of(self.rule, entry)):
            values[:, knobs.index(FIRST_WORD)] += self._skipped
        (usual, width), playing = defaults_of(self.rule, entry), entry in (loop.play_stretch, waves.play_wave)
        options = recording or (self._has_options and entry is not loop.poll)
        default = self._model.width == width and bool((values[:, :-1] == torch.tensor(usual)).all())
        far = self.engine.name == "numba" and self.lexicon.agents * self.lexicon.nodes >= FEWEST_ROWS
        program = program_for(self.rule, entry, options, playing and default and not options, playing and far)
        return program, self._model._replace(knobs=values.to(self.engine.device), knob_count=values.shape[1])
