"""Play the games of a batch of runs on an engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import torch

from gpusom.concepts import Concepts
from gpusom.games import programs
from gpusom.games.plasticity import NO_MIND, Plasticity
from gpusom.games.programs import CONSENSUS, HELD, PEAK, PLAYED
from gpusom.games.rule import Rule
from gpusom.games.rules import rule_of
from gpusom.games.society import has_options
from gpusom.games.world import Knob, Model, Society
from gpusom.kernels.lattice import Lattice, nearby
from gpusom.kernels.link import Function, Program
from gpusom.kernels.samples import NOISE_STEPS
from gpusom.kernels.streams import Purpose, mix
from gpusom.lexicon.lexicon import Lexicon
from gpusom.lexicon.rows import lead
from gpusom.maps.training import lattice_of
from gpusom.population.networks import neighbours_of
from gpusom.runs import Runs


class Games:
    """The lexicons of a batch of runs, and the games that change them."""

    def __init__(self, runs: Runs, concepts: Concepts) -> None:
        self.runs, self.concepts, self.engine, self.played = runs, concepts, concepts.engine, 0
        self.lexicon = Lexicon(len(runs), *concepts.weights.shape[1:3], self.engine.device)
        self.status = torch.zeros(len(runs), 8, dtype=torch.int64, device=self.engine.device)
        self.status[:, CONSENSUS] = -1
        self.record: list[torch.Tensor] | None = None  # if a list, each stretch adds [run, game, 6] to it
        self.plasticity = Plasticity(runs, concepts) if runs.points[0].game.rule == "learning" else None
        self._mind = self.plasticity.mind if self.plasticity else NO_MIND
        self._linked: dict[tuple[Function, bool], tuple[Program, Model]] = {}

    @cached_property
    def rule(self) -> Rule:
        """Loaded on first use, so that opening a stored simulation runs nobody's code."""
        return rule_of(self.runs.points[0].game.rule)

    @property
    def last_game(self) -> torch.Tensor:
        """[run]: how many games each has played, which is fewer if it stopped at consensus."""
        return torch.where(self.stopped, self.status[:, CONSENSUS], self.played)

    @property
    def stopped(self) -> torch.Tensor:
        return self._stops & (self.status[:, CONSENSUS] >= 0)

    def play(self, games: int) -> torch.Tensor:
        """[run, game]: which of the next games succeed."""
        lexicon, device, end = self.lexicon, self.engine.device, self.played + games
        recording = self.record is not None
        program, model = self._link(programs.play_stretch, recording or any(map(has_options, self.runs.points)))
        outcomes = torch.zeros(lexicon.runs, games, dtype=torch.uint8, device=device)
        record = torch.zeros((lexicon.runs, games, 5) if recording else 1, dtype=torch.int64, device=device)
        span = torch.tensor([self.played, games], device=device)
        self.status[:, PLAYED], self.status[:, HELD] = self.played, lexicon.held
        self.status[:, PEAK] = self.status[:, PEAK].maximum(lexicon.held)
        while ((self.status[:, PLAYED] < end) & ~self.stopped).any():
            lexicon.prepare(self._reserve, min(4 * end, 8 * lexicon.agents * (lexicon.nodes + 8)), *self._bounds(end))
            state = model, self._society, self._mind, lexicon.rows, self.status, span, outcomes, record
            self.engine.launch(program, programs.Stretch(*state, int(recording), self._reserve), lexicon.runs)
            lexicon.check()
        self.played = end
        if self.plasticity:
            self.plasticity.refresh()
        if self.record is not None:
            self.record.append(torch.cat([record, outcomes[..., None]], 2))
        return outcomes

    def ask(self, asked: torch.Tensor) -> torch.Tensor:
        """The word, or -1, for each (run * agents + agent) * nodes + node in `asked`, which is sorted."""
        lexicon, device = self.lexicon, self.engine.device
        program, model = self._link(programs.poll, False)
        lexicon.prepare(self._reserve, 0, 0, 0)
        firsts = torch.arange(lexicon.runs + 1, device=device) * lexicon.agents * lexicon.nodes
        keys, answers = mix(self.runs.keys(Purpose.POLL).to(device), self.last_game), torch.empty_like(asked)
        state = model, self._society, self._mind, lexicon.rows, keys, asked, torch.searchsorted(asked, firsts), answers
        self.engine.launch(program, programs.Poll(*state), lexicon.runs)
        return answers

    @cached_property
    def _stops(self) -> torch.Tensor:
        return self.runs.each(lambda point: point.game.stop_at_consensus, torch.bool).to(self.engine.device)

    @cached_property
    def _resolved(self) -> Runs:
        return replace(self.runs, points=[self.rule.resolve(point) for point in self.runs.points])

    @cached_property
    def _neighbours(self) -> Any:
        return neighbours_of(self.runs)

    @cached_property
    def _model(self) -> Model:
        device, bmus = self.engine.device, self.concepts.bmus
        if self.rule.totals or any(point.game.unknown == "lexicon" for point in self.runs.points):
            self.lexicon.keep_totals()
        radii, radius = self._resolved.kinds(lambda point: point.game.radius)
        near = _near_tables(lattice_of(self.runs.points[0].map), radii, self.runs.points[0].stimuli.domain_count).to(
            device
        )
        per_run = torch.stack([self.runs.keys(Purpose.GAMES), self.concepts.map_set, radius, self._neighbours.graph], 1)
        return Model(bmus, near, None, per_run.to(device), bmus.shape[2], near.shape[2], 0)

    @cached_property
    def _society(self) -> Society:
        weights, views, (starts, lists, _) = self.concepts.weights, self.concepts.views, self._neighbours
        noise = self.runs.each(lambda point: point.game.perception_noise / NOISE_STEPS, torch.float32)
        starts, lists, noise = (table.to(self.engine.device) for table in (starts, lists, noise))
        percepts = weights.new_zeros(len(self.runs), weights.shape[3])
        return Society(starts, lists, weights, views, noise, percepts, weights.shape[3], views.shape[1])

    @property
    def _reserve(self) -> int:
        """In rows of the greatest length: each stored word may double a row, and pooling needs a tally."""
        return 2 * self.rule.stores * (1 + self.lexicon.totals) + 2 * self._model.width

    def _bounds(self, end: int) -> tuple[int, int]:
        """On a word's number after `end` games, and on what they can add to an agent's counts."""
        scores = max(max(point.game.first_score, point.game.gain) for point in self.runs.points)
        return end + (1 << 27), end * (self.rule.step or scores)

    def _link(self, entry: Function, options: bool) -> tuple[Program, Model]:
        if (entry, options) not in self._linked:
            program, knobs = with_knobs(self.rule, entry, options)
            values = self._resolved.each(lambda point: [*(int(knob.read(point)) for knob in knobs), 0])
            model = self._model._replace(knobs=values.to(self.engine.device), knob_count=values.shape[1])
            self._linked[entry, options] = program, model
        return self._linked[entry, options]


@cache
def with_knobs(rule: Rule, entry: Function, options: bool) -> tuple[Program, list[Knob]]:
    """The program, with each knob that it reads replaced by that knob's column."""
    program = rule.program(entry)
    used = (value for function in program.functions() for value in program.uses(function).values())
    knobs = list(dict.fromkeys(value for value in used if isinstance(value, Knob)))
    columns = ((knob, k) for k, knob in enumerate(knobs))
    flags = ("OPTIONS", options), ("LEADS", lead in program.functions())
    return replace(program, swaps=(*program.swaps, *flags, *columns)), knobs


def _near_tables(lattice: Lattice, radii: Sequence[float], domains: int) -> torch.Tensor:
    tables = [nearby(lattice, radius) for radius in radii]
    near = np.full((len(tables), lattice.nodes, max(table.shape[1] for table in tables)), -1, np.int16)
    for padded, table in zip(near, tables, strict=True):
        padded[:, : table.shape[1]] = table
    each = [np.where(near < 0, domains * lattice.nodes, near + domain * lattice.nodes) for domain in range(domains)]
    return torch.from_numpy(np.concatenate(each, 1).astype(np.int16))
