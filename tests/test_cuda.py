"""The CUDA path as a whole. test_pinned.py has each rule and option on it, and test_map_kernels.py each kernel."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support import assert_same_tables, small
from virtual_gpu.cards import SHARED_MEMORY

import gpusom
from gpusom.cli.main import main
from gpusom.kernels.compiler import translation
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import Engine
from gpusom.runtime import waves
from gpusom.settings.registry import RULES

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
GAME_KERNELS = {
    "play_chunk",
    "play_wave",
    "deal_window",
    "watch",
    "tally_window",
    "poll",
    "start_agents",
    "publish_maps",
    "measure",
    "_one_by_one",
    "visit_block",
}
MAP_KERNELS = {"_draw", "_in_registers", "_in_memory", "_narrow", "_wide", "_add", "_share_out", "_sum_lanes"}


@pytest.fixture
def nothing_loaded(virtual):
    """So that each kernel that a test needs is noted as compiled."""
    from gpusom.kernels.cuda import compiler

    compiler.compiled.cache_clear()
    translation._compiled.clear()


def test_the_paper_gives_the_cpus_tables(cuda, tmp_path):
    for device in ("cuda", "cpu"):
        main(["run", "experiment=paper", f"device={device}", f"out={tmp_path / device}"])
    assert gpusom.load(tmp_path / "cuda").record["engine"] == "triton"
    assert_same_tables(gpusom.load(tmp_path / "cuda"), gpusom.load(tmp_path / "cpu"))


@pytest.mark.parametrize("rule", ["likelihood", "learning"])
def test_a_rule_compiles_once_whatever_the_sizes(rule, virtual, nothing_loaded):
    capacities = set()
    with virtual() as record:
        for agents, runs, topics in [(2, 1, 1), (10, 16, 16), (16, 33, 7)]:
            sizes = {"population.size": agents, "repetitions": runs, "stimuli.topics": topics, "map.steps": 5}
            shape = {"map.rows": 4, "map.cols": 3, "channels.word_width": 4}
            simulation = gpusom.Simulation(small(sizes | shape | {"game.rule": rule, "device": "cuda"}))
            for games in (1, 16, 150):
                simulation.advance(games).measure()
                capacities.add(simulation.lexicon.capacity)
    compiled = Counter(compilation.kernel for compilation in record.compilations)
    assert len(capacities) > 1
    assert compiled["play_chunk"] == compiled["poll"] == compiled["_draw"] == 1


def launch_every_game_kernel(monkeypatch):
    """Nothing is played on a device that only compiles, so the CPU gives the answers that the callers go on with."""

    def moved(state):
        if isinstance(state, Array):
            return replace(state, tensor=state.tensor.cuda())
        if isinstance(state, dict):
            return {key: moved(part) for key, part in state.items()}
        if isinstance(state, tuple):
            return getattr(state, "_make", tuple)(map(moved, state))
        return state.cuda() if isinstance(state, torch.Tensor) else state

    def on_both(engine, entry, state, lanes):
        bind(Engine("triton", torch.device("cuda")), entry, moved(state), lanes)()
        return bind(engine, entry, state, lanes)

    bind = Engine.bind
    monkeypatch.setattr(Engine, "bind", on_both)
    for rule in RULES:
        gpusom.run(small({"game.rule": rule, "population.network": "ring", "games": 5}))
    monkeypatch.setattr(waves, "lanes_for", lambda *_: 2)
    gpusom.run(small({"population.size": 50, "repetitions": 1}))


def launch_every_map_kernel(monkeypatch):
    from gpusom.kernels.cuda import filtering

    monkeypatch.setattr(filtering, "pays", lambda nodes, *_: nodes == 300)
    for rows, features, neighbourhood in [(5, 2, "bubble"), (32, 16, "gaussian"), (50, 128, "bubble")]:
        data = torch.rand(9, features)
        gpusom.GTM(3, 3, epochs=0, device="cuda").fit(data)
        data[0, 0] = torch.nan
        gpusom.SOM(rows, rows, steps=3, neighbourhood=neighbourhood, device="cuda").fit(data)
        gpusom.SOM.from_weights(torch.rand(rows * rows, features), rows, rows, device="cuda").bmu(data)
    gpusom.SOM(training="batch", epochs=1, device="cuda").fit(torch.rand(9, 3))
    for features in (16, 256):
        gpusom.bmu(torch.rand(300, features).cuda(), torch.rand(9, features))


def test_every_game_kernel_compiles_for_the_oldest_card(virtual, nothing_loaded, monkeypatch):
    with virtual(75, compile_only=True) as record:
        launch_every_game_kernel(monkeypatch)
    assert {compilation.kernel for compilation in record.compilations} == GAME_KERNELS
    assert max(compilation.shared_bytes for compilation in record.compilations) <= SHARED_MEMORY[75]


@pytest.mark.parametrize("arch", [75, 86, 90])
def test_every_map_kernel_compiles_and_fits_in_shared_memory(arch, virtual, nothing_loaded, monkeypatch):
    with virtual(arch, compile_only=True) as record:
        launch_every_map_kernel(monkeypatch)
    kernels = {compilation.kernel for compilation in record.compilations}
    assert kernels == MAP_KERNELS | ({"_filter"} if arch >= 80 else set())
    assert max(compilation.shared_bytes for compilation in record.compilations) <= SHARED_MEMORY[arch]


def test_the_steps_for_a_real_gpu_can_be_rehearsed(virtual, tmp_path):
    """`make gpu-rehearsal` has all of them."""
    steps = ["bmu", "inhibition"]
    subprocess.run([sys.executable, ROOT / "benchmarks/gpu.py", "--rehearse", "--out", tmp_path, *steps], check=True)
    assert "virtual GPU" in (tmp_path / "bmu/bench.json").read_text()
    assert '"cs": 0.9' in (tmp_path / "inhibition.json").read_text()


def test_a_command_that_has_loaded_triton_ends_quietly():
    pytest.importorskip("triton")
    script = "import triton; from gpusom.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), done.stderr) == (gpusom.__version__, "")
