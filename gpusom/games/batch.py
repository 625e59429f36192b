"""Play the games of a batch of runs on an engine."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from gpusom.concepts import Concepts
from gpusom.games import programs, waves
from gpusom.games.foresight import FEWEST_ROWS
from gpusom.games.linking import defaults_of, program_for, values_of
from gpusom.games.plasticity import NO_MIND, Plasticity
from gpusom.games.programs import CONSENSUS, HELD, PEAK, PLAYED, WITNESS
from gpusom.games.rule import Rule
from gpusom.games.rules import rule_of
from gpusom.games.society import has_options
from gpusom.games.world import Model, Society
from gpusom.kernels.channels import Mind
from gpusom.kernels.lattice import Lattice, nearby
from gpusom.kernels.link import Function, Program
from gpusom.kernels.samples import NOISE_STEPS
from gpusom.kernels.streams import Purpose, mix
from gpusom.lexicon.lexicon import Lexicon
from gpusom.lexicon.rows import Rows
from gpusom.maps.training import lattice_of
from gpusom.population.networks import Neighbours, neighbours_of
from gpusom.runs import Runs


class Games:
    """The lexicons of a batch of runs, and the games that change them."""

    def __init__(self, runs: Runs, concepts: Concepts) -> None:
        self.runs, self.concepts, self.engine, self.played = runs, concepts, concepts.engine, 0
        lanes = waves.lanes_for(runs.points[0], self.engine) if len(runs) == 1 else 1
        self.lexicon = Lexicon(
            len(runs), concepts.weights.shape[1], concepts.weights.shape[2], self.engine.device, lanes=lanes
        )
        self.status = torch.zeros(len(runs), 8, dtype=torch.int64, device=self.engine.device)
        self.status[:, CONSENSUS] = -1
        self.record: list[torch.Tensor] | None = None  # if a list, each stretch adds [run, game, 6] to it
        self.plasticity = Plasticity(runs, concepts) if runs.points[0].game.plastic else None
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
        outcomes = torch.zeros(len(self.runs), games, dtype=torch.uint8, device=self.engine.device)
        if self.lexicon.lanes > 1 and self.record is None:
            self._play_in_waves(outcomes)
        else:
            self._play_in_order(outcomes)
        if self.plasticity:
            self.plasticity.refresh()
        return outcomes

    def ask(self, asked: torch.Tensor) -> torch.Tensor:
        """The word, or -1, for each (run * agents + agent) * nodes + node in `asked`, which is sorted."""
        lexicon, device = self.lexicon, self.engine.device
        program, model = self._link(programs.poll, False)
        lexicon.prepare(self._reserve, 0, 0, 0)
        firsts = torch.arange(lexicon.pools + 1, device=device) * lexicon.agents // lexicon.lanes * lexicon.nodes
        keys, answers = mix(self.runs.keys(Purpose.POLL).to(device), self.last_game), torch.empty_like(asked)
        questions = keys, asked, torch.searchsorted(asked, firsts), answers, lexicon.lanes
        self.engine.launch(program, programs.Poll._make((*self._world(model), *questions)), lexicon.pools)
        return answers

    def _play_in_order(self, outcomes: torch.Tensor) -> None:
        device, recording, end = self.engine.device, self.record is not None, self.played + outcomes.shape[1]
        program, model = self._link(programs.play_stretch, recording or self._has_options)
        record = torch.zeros((*outcomes.shape, 5) if recording else 1, dtype=torch.int64, device=device)
        span, held = torch.tensor([self.played, outcomes.shape[1]], device=device), self.lexicon.held
        self.status[:, PLAYED], self.status[:, HELD] = self.played, held
        self.status[:, PEAK].clamp_(min=held)
        while ((self.status[:, PLAYED] < end) & ~self.stopped).any():
            self._prepare(end)
            stretch = programs.Stretch(
                *self._world(model), self.status, span, outcomes, record, int(recording), self._reserve
            )
            self.engine.launch(program, stretch, len(self.runs))
            self.lexicon.check()
        self.played = end
        if self.record is not None:
            self.record.append(torch.cat([record, outcomes[..., None]], 2))

    def _play_in_waves(self, outcomes: torch.Tensor) -> None:
        """Consensus can begin only in a game of agent 0 or of the witness, so those are played in order."""
        (program, model), device = self._link(waves.cast, self._has_options), self.engine.device
        first, games, agents = self.played, outcomes.shape[1], self.lexicon.agents
        pairs, scratch = (torch.empty(shape, dtype=torch.int64, device=device) for shape in ((games, 2), (agents,)))
        self.engine.launch(program, waves.Casting(*self._world(model), pairs.new_tensor([first]), pairs), games)
        at = 0
        while at < games and not self.stopped.all():
            self._play_in_order(outcomes[:, at : at + 1])
            consensus, witness = self.status[0, CONSENSUS : WITNESS + 1].tolist()
            if self.stopped.all():
                break
            end = games if consensus >= 0 else waves.next_game_of(pairs, at + 1, witness % agents)
            for start in range(at + 1, end, window := waves.window_for(agents)):
                some = slice(start, min(start + window, end))
                self._play_window(pairs[some], scratch, outcomes[0, some], first + games)
            at = end
        self.played = first + games

    def _play_window(self, pairs: torch.Tensor, scratch: torch.Tensor, outcomes: torch.Tensor, end: int) -> None:
        program, model = self._link(waves.play_wave, self._has_options)
        lanes, held = self.lexicon.lanes, self.lexicon.held
        first, gains = pairs.new_tensor([self.played]), pairs.new_empty(len(pairs))
        for places, edges in self.engine.deal(pairs, scratch, lanes):
            shares = torch.stack([edges[:-1], edges[1:]])
            while not torch.equal(shares[0], shares[1]):
                self._prepare(end)
                wave = waves.Wave(*self._world(model), first, places, shares, outcomes, gains, lanes, self._reserve)
                self.engine.launch(program, wave, lanes)
        self.lexicon.check()
        self.status[:, PEAK] = self.status[:, PEAK].maximum(held + gains.cumsum(0).cummax(0).values[-1])
        self.played += len(pairs)

    def _world(self, model: Model) -> tuple[Model, Society, Mind, Rows]:
        return model, self._society, self._mind, self.lexicon.rows

    @cached_property
    def _has_options(self) -> bool:
        return any(map(has_options, self.runs.points))

    @cached_property
    def _stops(self) -> torch.Tensor:
        return self.runs.each(lambda point: point.game.stop_at_consensus, torch.bool).to(self.engine.device)

    @cached_property
    def _resolved(self) -> Runs:
        return replace(self.runs, points=[self.rule.resolve(point) for point in self.runs.points])

    @cached_property
    def _neighbours(self) -> Neighbours:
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
        percepts = weights.new_zeros(self.lexicon.pools, weights.shape[3])
        return Society(starts, lists, weights, views, noise, percepts, weights.shape[3], views.shape[1])

    @property
    def _reserve(self) -> int:
        """In rows of the greatest length: each stored word may double a row, and pooling needs a tally."""
        return 2 * self.rule.stores * (1 + self.lexicon.totals) + 2 * self._model.width

    @cached_property
    def _step(self) -> int:
        return self.rule.step or max(max(point.game.first_score, point.game.gain) for point in self.runs.points)

    def _prepare(self, end: int) -> None:
        """For games up to number `end`. Given words, which come first, are far fewer than 2**27."""
        expected = min(4 * end, 5 * self.lexicon.agents * (self.lexicon.nodes + 8))
        self.lexicon.prepare(self._reserve, expected, end + (1 << 27), end * self._step)

    def _link(self, entry: Function, options: bool) -> tuple[Program, Model]:
        if (entry, options) not in self._linked:
            values = self._resolved.each(lambda point: [*values_of(self.rule, entry, point), 0])
            (usual, width), playing = defaults_of(self.rule, entry), entry in (programs.play_stretch, waves.play_wave)
            far = playing and self.engine.name == "numba" and self.lexicon.agents * self.lexicon.nodes >= FEWEST_ROWS
            default = self._model.width == width and bool((values[:, :-1] == torch.tensor(usual)).all())
            program = program_for(self.rule, entry, options, default and playing and not options, far)
            model = self._model._replace(knobs=values.to(self.engine.device), knob_count=values.shape[1])
            self._linked[entry, options] = program, model
        return self._linked[entry, options]


def _near_tables(lattice: Lattice, radii: Sequence[float], domains: int) -> torch.Tensor:
    tables = [nearby(lattice, radius) for radius in radii]
    near = np.full((len(tables), lattice.nodes, max(table.shape[1] for table in tables)), -1, np.int16)
    for padded, table in zip(near, tables, strict=True):
        padded[:, : table.shape[1]] = table
    each = [np.where(near < 0, domains * lattice.nodes, near + domain * lattice.nodes) for domain in range(domains)]
    return torch.from_numpy(np.concatenate(each, 1).astype(np.int16))
