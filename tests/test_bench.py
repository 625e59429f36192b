"""`gpusom bench` runs, compares answers and writes its files. No test looks at a time."""

import json

import pytest
import torch

from gpusom.bench import searching
from gpusom.bench.benchmark import Benchmark, Contender, run_benchmark
from gpusom.cli.main import main
from gpusom.kernels.engine import choose_engine

pytestmark = pytest.mark.usefixtures("threads")


@pytest.fixture(autouse=True)
def cheaply(monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda function=None, **_: function or (lambda later: later))
    monkeypatch.setattr("gpusom.bench.limit.ROUNDS", 1000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "shape", "peer"),
    [
        ("bmu", "33x5x500", "NumPy product, argmin"),
        ("train", "12x8x3x33", "batched torch.compile"),
        ("games", "3x16x300", "dense torch"),
        ("learning", "2x2", "gpusom engine=torch"),
        ("gtm", "4x4x3x1", "ugtm"),
        ("batch", "6x6x4x500", "gpusom"),
        ("minimal", "10x50", "gpusom"),
        ("memory", "200x5", "plain Python"),
    ],
)
def test_a_job_agrees_with_its_peers_and_is_written(job, shape, peer, tmp_path, capsys):
    main(["bench", job, "--shape", shape, "--device", "cpu", "--out", str(tmp_path)])
    rows = json.loads((tmp_path / "bench.json").read_text())["rows"]
    assert peer in [row["contender"] for row in rows] and peer in capsys.readouterr().out
    assert all(row["agreement"].startswith("yes") for row in rows[1:])
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_a_wrong_answer_fails_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(searching, "bmu", lambda weights, queries: torch.zeros(len(queries), dtype=torch.int64))
    with pytest.raises(SystemExit, match="2"):
        main(["bench", "bmu", "--shape", "33x5x500", "--out", str(tmp_path)])
    assert "do not agree" in capsys.readouterr().err


def test_ratios_come_from_the_median_round_and_the_amount_of_work(monkeypatch):
    seconds = iter([9, 9, 1, 4, 2, 8, 100, 100])  # a warm-up, then three rounds in turns
    monkeypatch.setattr("gpusom.bench.benchmark.timed", lambda contender, engine: (next(seconds), contender.name))
    benchmark = Benchmark(
        "job", "things", [Contender("gpusom", None, 10), Contender("peer", None, 4)], "{} {}".format, 3
    )
    ours, theirs = run_benchmark(benchmark, choose_engine("cpu"), limit=30)
    assert (ours.per_second, ours.share_of_limit) == (5, 0.5)
    assert (theirs.per_second, theirs.gpusom_is_faster_by, theirs.agreement) == (0.5, 10, "gpusom peer")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bmu", "--shape", "96"], "NODESxFEATURES[xCOUNT]"),
        (["games", "--shape", "0x5"], "AGENTSxRUNS"),
        (["--shape", "96x3"], "one job"),
        (["bmu", "--threads", "0"], "--threads"),
    ],
)
def test_bad_arguments_are_named(arguments, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["bench", *arguments])
    assert cause in capsys.readouterr().err
