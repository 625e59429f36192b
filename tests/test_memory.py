"""What is decided and said under a cap on memory. benchmarks/memory.py measures the peaks."""

import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.lexicon.pools import Pools
from gpusom.kernels import cap
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.kernels.lattice import Lattice, most_nearby, near_tables, nearby
from gpusom.settings.plan import Plan
from gpusom.settings.runs import Runs
from gpusom.sweeps import footprint, sizing, worker
from gpusom.sweeps.folder import Folder

GB = 10**9


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """64 GB are free, the process takes 0.4 GB, and there is no container and no Slurm."""
    monkeypatch.setattr(cap, "resident", lambda: 4 * GB // 10)
    monkeypatch.setattr(cap.psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    monkeypatch.setattr(cap, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cap, "GROUPS", tmp_path / "groups")
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)


def leave(monkeypatch, size):
    """Every request is looked at, and finds this much room."""
    monkeypatch.setattr(cap, "NEGLIGIBLE", 0)
    monkeypatch.setattr(cap, "release", lambda: None)
    monkeypatch.setattr(cap, "room", lambda _: cap.Room(size, "memory=1GB"))


def group(path, files):
    (cap.GROUPS / path).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (cap.GROUPS / path / name).write_text(f"{content}\n")


def test_the_lowest_limit_of_the_groups_above_counts_and_cached_files_do_not(machine):
    cap.OWN_GROUPS.write_text("0::/job/step\n")
    group("job/step", {"memory.max": "max", "memory.current": GB, "memory.stat": "anon 1"})
    group("job", {"memory.max": 2 * GB, "memory.current": 3 * GB // 2})
    group("job", {"memory.stat": f"anon 5\nactive_file {GB // 4}\ninactive_file {3 * GB // 4}"})
    assert cap.room(cap.HOST) == (1_400_000_000 - cap.SLACK, "the container's limit on memory, 2.00GB,")
    assert sizing.budget(small({"memory": "8GB"}), choose_engine("cpu")) < 1.4 * GB


def test_a_container_of_the_first_version_sees_its_group_as_the_root(machine):
    cap.OWN_GROUPS.write_text("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n")
    group("memory", {"memory.limit_in_bytes": GB, "memory.usage_in_bytes": GB // 2, "memory.stat": "rss 1"})
    assert cap.room(cap.HOST).size == 450_000_000 - cap.SLACK


@pytest.mark.parametrize(
    ("variables", "limit"),
    [
        ({"SLURM_MEM_PER_NODE": "2048"}, "2048MiB"),
        ({"SLURM_MEM_PER_CPU": "1000", "SLURM_CPUS_ON_NODE": "3"}, "3000MiB"),
        ({"SLURM_MEM_PER_NODE": "0"}, "the machine's"),
    ],
)
def test_slurms_limit_is_the_default_cap(machine, monkeypatch, variables, limit):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(GpusomError, match=rf"population\.size=50000000.*{limit}"):
        gpusom.run(small({"population.size": 50_000_000}))


def test_a_cap_on_the_gpu_is_none_on_the_process(machine):
    with cap.capped(cap.Cap(GB, "1GB", on_gpu=True)):
        assert cap.room(cap.HOST).size > 50 * GB
    with cap.capped(cap.Cap(GB, "1GB", on_gpu=False)):
        assert cap.room(cap.HOST) == (600_000_000 - cap.SLACK, "memory=1GB")


TOO_LARGE = [
    ({"population.size": 1_000_000}, "population.size=1000000"),
    ({"stimuli.topics": 1_000_000, "population.size": 1000}, "stimuli.topics=1000000"),
    (
        {"map.rows": 181, "map.cols": 181, "game.radius": 32, "population.size": 100, "memory": "0.8GB"},
        "game.radius=32",
    ),
    ({"map.training": "batch", "map.steps": 5e7}, "map.steps=50000000"),
    ({"map": "gtm", "map.steps": 5e7}, "map.steps=50000000"),
    ({"map.start": "pca", "map.steps": 5e8}, "map.steps=500000000"),
    (
        {"population.network": "ring", "population.degree": 1000, "population.size": 200_000, "map.rows": 1},
        "degree=1000",
    ),
    ({"game.rule": "learning", "map.rows": 64, "map.cols": 64}, "game.rule=learning"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("changes", "setting"), TOO_LARGE)
def test_what_cannot_fit_is_refused_before_any_training(machine, monkeypatch, changes, setting):
    monkeypatch.setattr(Engine, "draw", lambda *_: pytest.fail("work has begun"))
    experiment = small({"memory": "1GB"} | changes)
    with pytest.raises(GpusomError, match=rf"({setting}).* and memory={experiment.memory} leaves"):
        gpusom.run(experiment)


@pytest.mark.parametrize(
    ("changes", "grid", "setting"),
    [
        ({}, {"map.steps": [200, 5e7], "map.training": ["online", "batch"]}, "map.steps=50000000"),
        ({"measures.times": 100_000, "games": 100_000}, {"seed": range(300)}, "measures.times"),
        ({"repetitions": 10_000_000}, {}, "repetitions"),
    ],
)
def test_every_point_and_the_tables_of_a_plan_are_checked_first(machine, tmp_path, changes, grid, setting):
    with pytest.raises(GpusomError, match=rf"^no room.*{setting}.* and memory=1GB leaves"):
        gpusom.sweep(small(changes | {"memory": "1GB"}), grid, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_batch_needs_a_random_network_for_each_run_and_a_ring_once():
    def added_by(network):
        changes = {"population.size": 2000, "population.network": network, "population.degree": 100}
        sizes = [footprint.batch_need(Runs.of(small(changes | {"repetitions": n})), engine).size for n in (1, 2)]
        return sizes[1] - sizes[0]

    engine = choose_engine("cpu")
    assert added_by("ring") == added_by("complete") <= added_by("small_world") - 4 * 2000 * 100


def test_maps_take_turns_at_their_samples_where_room_is_short(monkeypatch):
    experiment = small({"map": "gtm", "map.steps": 3000, "map.epochs": 2})
    expected = gpusom.Simulation(experiment).weights
    drawn = []
    draw = Engine.draw
    monkeypatch.setattr(Engine, "draw", lambda self, *given: drawn.append(draw(self, *given)) or drawn[-1])
    leave(monkeypatch, 600_000)
    assert torch.equal(gpusom.Simulation(experiment).weights, expected)
    assert [len(data) for data in drawn if data.shape[1] == 3000] == [2] * 6


def test_a_pool_grows_less_where_room_is_short_and_keeps_its_words_where_there_is_none(monkeypatch):
    lexicon = Lexicon(1, 1, 1, torch.device("cpu"))
    lexicon.fill([[0, 0, 0, 7, 3]])
    leave(monkeypatch, 8 * 1500)
    lexicon.prepare(500, 10**6, 10, 0, 0)
    assert lexicon.capacity == 1500 - 4  # the row, and the zeros that empty rows point to
    with pytest.raises(cap.OutOfRoom, match=r"words that agents hold.*memory=1GB"):
        lexicon.prepare(1000, 0, 10, 0, 0)
    with pytest.raises(cap.OutOfRoom):
        lexicon.fill([[0, 0, 0, word, 1] for word in range(2000)])
    assert lexicon.entries().tolist() == [[0, 0, 0, 7, 3]]


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setitem(gpusom.simulation.simulation.CHUNK, "numba", 1)


@pytest.mark.slow
def test_a_run_that_outgrows_the_cap_costs_no_other_and_goes_on_later(tmp_path, monkeypatch, short_stretches, caplog):
    experiment = small({"population.size": 30, "repetitions": 2, "games": 3000, "checkpoint_seconds": 1e6})
    grid = {"game.transmission_noise": [0, 1]}  # with noise, every game stores a new word
    expected = gpusom.sweep(experiment, grid)
    noisy = []
    renew = Pools.renew
    start = worker.Worker._start

    def note_the_noise(self, runs, checkpoints):
        noisy[:] = [point for point in runs.points if point.game.transmission_noise]
        return start(self, runs, checkpoints)

    def cramped(self, least, guess):
        with monkeypatch.context() as patch:
            leave(patch, 24_000 if noisy else GB)
            renew(self, least, guess)

    with monkeypatch.context() as patch:
        patch.setattr(worker.Worker, "_start", note_the_noise)
        patch.setattr(Pools, "renew", cramped)
        patch.setattr(Lexicon, "might_outgrow", lambda self, more: self.used + more > self.capacity)
        result = gpusom.sweep(experiment, grid, out=tmp_path)
    assert list(result.failures) == [1]
    assert "memory=1GB leaves" in result.failures[1] and "to go on from its checkpoint" in result.failures[1]
    pd.testing.assert_frame_equal(result.runs, expected.runs.query("point == 0"))
    with caplog.at_level(logging.INFO, "gpusom"):
        assert_same_tables(gpusom.sweep(experiment, grid, out=tmp_path), expected)
    (going_on,) = [record.args[0] for record in caplog.records if record.msg.startswith("Going on")]
    assert 0 < int(going_on.replace(",", "")) < 3000


def test_growth_is_in_doubt_only_when_the_pool_is_full_and_room_is_short(monkeypatch):
    lexicon = Lexicon(1, 1, 1, torch.device("cpu"))
    lexicon.prepare(500, 0, 10, 0, 0)
    assert not lexicon.might_outgrow(5000)
    leave(monkeypatch, 1000)
    assert lexicon.might_outgrow(5000) and not lexicon.might_outgrow(1000)


def test_measures_that_do_not_fit_lose_no_game(tmp_path, monkeypatch):
    experiment = small({"repetitions": 1})
    expected = gpusom.run(experiment)
    measure = gpusom.Simulation.measure

    def cramped(self):
        with monkeypatch.context() as patch:
            leave(patch, 100)
            return measure(self)

    with monkeypatch.context() as patch, pytest.raises(GpusomError, match=r"the measures.*memory=1GB.*checkpoint"):
        patch.setattr(gpusom.Simulation, "measure", cramped)
        gpusom.run(experiment, out=tmp_path)
    monkeypatch.setattr(gpusom.Simulation, "advance", lambda *_: pytest.fail("games are played again"))
    assert_same_tables(gpusom.run(experiment.replace({"memory": "100GB"}), out=tmp_path), expected)


def test_the_halves_of_a_batch_have_checkpoints(tmp_path, monkeypatch, short_stretches):
    experiment = small({"checkpoint_seconds": 0})
    expected = gpusom.run(experiment)
    advance = gpusom.Simulation.advance

    def cramped(self, games):
        if self.played == 200:
            raise MemoryError if len(self.runs) > 2 else KeyboardInterrupt
        return advance(self, games)

    monkeypatch.setattr(worker, "SAVING_SHARE", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gpusom.Simulation, "advance", cramped)
        gpusom.run(experiment, out=tmp_path)
    assert Folder(tmp_path).spans("checkpoint") == [range(2), range(4)]
    assert_same_tables(gpusom.run(experiment, out=tmp_path), expected)


@pytest.mark.parametrize(
    "changes", [{"population.languages": 2}, {"game.unknown": "lexicon", "population.laymen": 0.4}]
)
def test_blocks_of_agents_change_no_bit(monkeypatch, changes):
    def played():
        simulation = gpusom.Simulation(small(changes | {"population.size": 5})).advance(150)
        simulation = gpusom.Simulation.restore(simulation.snapshot()).advance()
        found = simulation.measure(["all", "map_likeness", "lay_vocabulary"])
        return found | {"names": simulation.names(), "entries": simulation.lexicon.entries()}

    expected = played()
    monkeypatch.setattr("gpusom.kernels.group_by.BLOCK", 3 * 96)
    monkeypatch.setattr("gpusom.measures.blocks.FEW", 0)
    torch.testing.assert_close(played(), expected, rtol=0, atol=0, equal_nan=True)


@given(st.integers(1, 12), st.integers(1, 12), st.booleans(), st.booleans(), st.floats(0, 9))
def test_tables_of_nearby_nodes_equal_brute_force(rows, cols, hexagonal, torus, radius):
    lattice = Lattice(rows + (torus and rows % 2), cols, hexagonal, torus)
    node = np.arange(lattice.nodes)
    expected = [
        [other for other in np.argsort(distances, kind="stable") if distances[other] <= radius]
        for distances in lattice.distance(node[:, None], node)
    ]
    assert most_nearby(lattice, radius) == max(map(len, expected))
    assert [list(row[row >= 0]) for row in nearby(lattice, radius)] == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gpusom.kernels.lattice.BLOCK", 500)
        second_domain = near_tables(lattice, [0, radius], 2)[1, lattice.nodes :] - lattice.nodes
    assert [list(row[row < lattice.nodes]) for row in second_domain] == expected


FORKING = f"""
import multiprocessing, torch, gpusom
def cs(seed):
    torch.rand(1_000_000).sum()
    return gpusom.run(gpusom.Experiment().replace({small().to_dict()!r}).replace({{"seed": seed}})).summary["cs"][0]
torch.set_num_threads(2)
expected = [cs(seed) for seed in range(2)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(cs, range(2)).get(120) == expected
assert torch.get_num_threads() == 2
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_pool_of_processes_works_after_a_run():
    subprocess.run([sys.executable, "-c", FORKING], check=True)


@pytest.mark.slow
def test_a_pool_of_fresh_processes_leaves_nothing_behind():
    script = f"""
import multiprocessing, gpusom
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply(exec, ["import gpusom; gpusom.run(settings)", {{"settings": {small().to_dict()!r}}}]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr


def test_a_state_is_saved_in_less_room_than_its_table_takes(tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.kernels.group_by.BLOCK", 96)
    simulation = gpusom.Simulation(small({"population.size": 10})).advance()
    entries = simulation.lexicon.as_stored()
    with monkeypatch.context() as patch:
        leave(patch, entries.nbytes // 2)
        simulation.save(tmp_path / "state")
    assert torch.equal(gpusom.Simulation.load(tmp_path / "state", "cpu").lexicon.as_stored(), entries)


def test_a_simulation_made_by_hand_keeps_to_its_cap(machine):
    with pytest.raises(GpusomError, match=r"population\.size.*memory=1GB"):
        gpusom.Simulation(small({"population.size": 1_000_000, "memory": "1GB"}))


def test_a_simulation_that_ran_out_of_room_is_neither_played_on_nor_saved(tmp_path, monkeypatch):
    simulation = gpusom.Simulation(small({"game.transmission_noise": 1})).advance(10)
    with monkeypatch.context() as patch, pytest.raises(cap.OutOfRoom):
        leave(patch, 100)
        simulation.advance()
    for step in (simulation.advance, lambda: simulation.save(tmp_path / "state")):
        with pytest.raises(GpusomError, match="in the middle of its games"):
            step()


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz", "table.parquet"])
def test_a_table_is_read_only_if_there_is_room_for_that(tmp_path, monkeypatch, name):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (10_000, 4)), columns=list("wxyz"))
    write = table.to_parquet if name.endswith("parquet") else table.to_csv
    write(tmp_path / name, index=False)
    experiment = small({"stimuli": "table", "stimuli.path": tmp_path / name})
    leave(monkeypatch, 2_100_000)
    sizing.check_files(Plan([experiment]))
    leave(monkeypatch, 1_800_000)
    with pytest.raises(GpusomError, match=rf"reading stimuli\.path=.*{name}.*memory=1GB"):
        gpusom.run(experiment)
