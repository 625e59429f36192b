"""Which device is chosen, and that the library works on each."""

from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import REAL_GPU
from support import assert_same_tables, small
from virtual_gpu import virtual_mps

import gpusom
from gpusom import GpusomError
from gpusom.cli import check
from gpusom.cli.main import main
from gpusom.kernels import devices
from gpusom.kernels.devices import Workload
from gpusom.kernels.engine import choose_engine
from gpusom.simulation.workload import workload_of

HUGE = Workload(1e12, 1e4)
DATA = torch.rand(600, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture(params=["cuda", "mps"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("cuda")
        yield "cuda"
    else:
        with virtual_mps():
            yield "mps"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "cpu"),
        ({"repetitions": 1000}, "cpu"),
        ({"repetitions": 100_000}, "cuda"),
        ({"games": 10**9}, "cpu"),  # ten long runs, of which a GPU would play each in one slow thread
        ({"repetitions": 1, "population.size": 1_000_000, "games": 10**8}, "cuda"),
    ],
)
def test_auto_takes_what_will_finish_sooner(virtual, threads, changes, expected):
    threads(2)
    with virtual():
        assert choose_engine(workload=workload_of([gpusom.Experiment().replace(changes)])).device.type == expected


def test_small_jobs_stay_on_the_cpu(cuda):
    assert gpusom.run(small({"device": "auto"})).record["device"] == "cpu"
    assert gpusom.Simulation(small({"device": "auto"})).engine.name == "numba"
    assert gpusom.SOM(steps=10).fit(DATA).weights.is_cpu


def test_large_jobs_go_to_the_gpu(cuda, monkeypatch):
    monkeypatch.setattr(devices, "CPU_THREAD_RATE", 1e-3)
    assert gpusom.run(small({"device": "auto"})).record["engine"] == "triton"
    assert gpusom.Simulation(small({"device": "auto"})).engine.name == "triton"
    assert gpusom.SOM(steps=10).fit(DATA).weights.is_cuda


@pytest.mark.parametrize("missing", ["Triton", "C compiler"])
def test_without_triton_auto_stays_on_the_cpu_and_cuda_is_obeyed(cuda, missing, monkeypatch, caplog):
    assert choose_engine(workload=HUGE).name == "triton"
    if missing == "Triton":
        monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    else:
        monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr(gpusom.kernels.engine.log, "propagate", True)
    assert choose_engine(workload=HUGE).name == "numba"
    assert (choose_engine("cuda").name, choose_engine("cuda").device.type) == ("torch", "cuda")
    assert missing in caplog.text
    with pytest.raises(GpusomError, match=missing):
        choose_engine("cuda", "triton")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_refused_with_the_remedy():
    with pytest.raises(GpusomError, match=r"device=cuda is not available.*install"):
        choose_engine("cuda")


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"game.rule": "learning", "channels.word_width": 4, "channels.rate": 0.1},
        {"game.rule": str(Path(__file__).parents[1] / "examples/delta_rule.py")},
        {"map": "gtm"},
        {"map.training": "batch"},
    ],
)
def test_the_torch_engine_gives_the_same_tables_on_a_gpu(device, changes):
    experiment = small({"games": 12, "map.rows": 3, "map.cols": 2, "map.steps": 30, "map.epochs": 2}).replace(changes)
    assert_same_tables(gpusom.run(experiment.replace({"device": device, "engine": "torch"})), gpusom.run(experiment))


@pytest.mark.parametrize("missing", [False, True])
def test_batch_training_gives_the_same_bits(device, missing):
    data = DATA.view(2, -1, 3).where((DATA.view(2, -1, 3) > 0.1) | (not missing), torch.nan)
    here, there = (gpusom.SOM(4, 5, 2, training="batch", epochs=3, device=on).fit(data) for on in ("cpu", device))
    assert there.weights.device.type == device
    assert torch.equal(there.weights.cpu(), here.weights)


def test_a_gtm_has_the_same_bits_and_can_be_stored(device, tmp_path):
    here, there = (gpusom.GTM(4, 5, epochs=3, device=on).fit(DATA) for on in ("cpu", device))
    there.save(tmp_path / "gtm")
    there = gpusom.GTM.load(tmp_path / "gtm", device)
    assert there.weights.device.type == device
    assert torch.equal(there.weights.cpu(), here.weights)
    torch.testing.assert_close(there.responsibilities(DATA).cpu(), here.responsibilities(DATA))
    torch.testing.assert_close(there.log_likelihood(DATA), here.log_likelihood(DATA))


@pytest.mark.slow
def test_minds_answer_alike_from_tensors_on_the_device(device):
    def answers(on):
        x = DATA[:60].to(on)
        minds = gpusom.Minds(3, 4, 3, steps=100, device=on).learn(x, (x[:, 0] * 3).long(), (x[:, 1] * 2).long())
        return [
            *(minds.name(x), minds.name_for(x, 1), minds.point_at(2, x), minds.who_said(1, x), *minds.judge(1, x)),
            *(minds.passive_vocabulary(x), minds.neighbours_of(0), minds.goes_with(1, dict(enumerate(x)), 0.1)),
        ]

    np.testing.assert_equal(answers(device), answers("cpu"))


def test_stimuli_on_the_device_can_be_converted(device):
    simulation = gpusom.Simulation(small({"stimuli.space": "lab"}))
    np.testing.assert_array_equal(simulation.as_seen(DATA.to(device)), simulation.as_seen(DATA))


@pytest.mark.slow
def test_check_compares_every_engine_and_names_the_machine(cuda, capsys, monkeypatch):
    if not REAL_GPU:  # the virtual one needs minutes for all of them, which `make gpu-rehearsal` takes
        monkeypatch.setattr(check, "GAMES", [check.the_default_game])
        monkeypatch.setattr(check, "JOBS", [check.batch_training, check.a_gtm, *check.GAMES])
    main(["check"])
    printed = capsys.readouterr().out
    assert printed.count("triton on cuda: same") == printed.count("torch on cpu: same") == len(check.JOBS)
    assert printed.count("python on cpu: same") == len(check.GAMES)
    assert torch.cuda.get_device_name() in printed and "Triton 3." in printed and "Driver" in printed


def test_check_fails_if_an_engine_differs(monkeypatch, capsys):
    monkeypatch.setattr(check, "JOBS", [check.batch_training])
    monkeypatch.setattr("gpusom.kernels.reference.maps._squared_length", lambda gap: gap.abs().sum(-1))
    with pytest.raises(SystemExit, match="2"):
        main(["check"])
    assert "torch on cpu: DIFFERENT" in capsys.readouterr().out
