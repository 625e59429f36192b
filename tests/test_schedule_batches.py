"""Maps of many schedules are trained in one batch, each to the bits that it has alone."""

import pytest
import torch
from support import one_run_each, small

import gpusom
from gpusom.kernels.cpu import training
from gpusom.kernels.cpu.simd import widest
from gpusom.kernels.lattice import Lattice


@pytest.mark.parametrize("changes", [{}, {"map.start": "pca"}, {"population.maps": "shared"}])
def test_interleaved_schedules_get_their_own_maps_and_topics(changes):
    cases = [(3, 0.1), (2, 0.2), (3, 0.3), (4, 0.0), (2, 0.1)]
    points = [small(changes | {"map.sigma_start": sigma, "stimuli.noise": noise}) for sigma, noise in cases]
    runs = one_run_each(points)
    batch = gpusom.Simulation(runs)
    for run in range(len(runs)):
        alone = gpusom.Simulation(runs[run : run + 1])
        assert torch.equal(batch.weights[run], alone.weights[0])
        assert torch.equal(batch.topics[run], alone.topics[0])


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2])
def test_maps_left_over_from_full_lanes_train_to_the_same_bits(threads, monkeypatch):
    maps = widest() + 1
    monkeypatch.setattr(training, "WORTH_SPLITTING", 100)  # whether it pays depends on the CPU
    assert [way.maps for way in training.ways_for(maps, Lattice(12, 8, True, False), 3)] == [
        range(maps - 1),
        range(maps - 1, maps),
    ]
    monkeypatch.setattr("gpusom.kernels.cpu.threads.thread_count", lambda: threads)
    monkeypatch.setattr(training, "FEW_CALLS", 0)
    experiment = small({"population.size": maps, "repetitions": 1})
    split = gpusom.Simulation(experiment).weights
    monkeypatch.setattr(training, "WORTH_SPLITTING", 0)
    assert torch.equal(split, gpusom.Simulation(experiment).weights)
