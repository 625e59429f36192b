"""Run the benchmarks, print their table, and write it as JSON and as a plot."""

import inspect
import json
import logging
import platform
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from gpusom import __version__
from gpusom.bench import (
    batch,
    generative,
    learning,
    memory,
    minimal,
    other_games,
    playing,
    searching,
    sweeping,
    training,
)
from gpusom.bench.benchmark import Row, peer, run_benchmark
from gpusom.bench.limit import arithmetic_limit
from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.kernels.devices import has_fast_gpu
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.reports.style import as_png, panels
from gpusom.sweeps.folder import new_name

log = logging.getLogger("gpusom")
# Each has `benchmarks` and its SHAPES.
JOBS: dict[str, Any] = {
    "bmu": searching,
    "train": training,
    "games": playing,
    "minimal": minimal,
    "memory": memory,
    "learning": learning,
    "category": other_games.Category,
    "adaptive": other_games.Adaptive,
    "objects": other_games.Objects,
    "batch": batch,
    "gtm": generative,
    "sweep": sweeping,
}
PEERS = ("faiss", "fastersom", "mesa", "numbasom", "python_som", "sparse_som", "ugtm")


def bench(job: str, device: str, threads: int, shapes: Sequence[str] | None, out: str | None) -> None:
    if threads < 1:
        raise GpusomError("--threads must be at least 1")
    if shapes and job == "all":
        raise GpusomError("--shape needs one job, not all")
    names = list(JOBS) if job == "all" else [job]
    engine = choose_engine("cuda" if device == "auto" and has_fast_gpu() else device)
    wanted = [(name, _numbers(shape, JOBS[name])) for name in names for shape in shapes or _shapes(JOBS[name], engine)]
    if absent := [name for name in PEERS if not peer(name)]:
        log.info("Not installed, so not timed: %s. The `bench` extra has them.", ", ".join(absent))
    torch.set_num_threads(threads)
    rows: list[Row] = []
    if not (pools := peer("threadpoolctl")):
        log.info("Without the `bench` extra, peers that use NumPy may take more threads than gpusom.")
    with pools.threadpool_limits(threads) if pools else nullcontext():
        limit = arithmetic_limit(engine)
        for name, numbers in wanted:
            for benchmark in JOBS[name].benchmarks(engine, *numbers):
                log.info("Timing %s.", benchmark.job)
                rows += run_benchmark(benchmark, engine, limit)
    hardware = torch.cuda.get_device_name(engine.device) if engine.device.type == "cuda" else platform.machine()
    setup = {"gpusom": __version__, "torch": torch.__version__, "device": str(engine.device), "hardware": hardware}
    setup |= {"threads": threads, "limit_fma_per_second": limit}  # type: ignore[dict-item]
    folder = Path(out or new_name())
    files.write(folder / "bench.json", json.dumps(setup | {"rows": [asdict(row) for row in rows]}, indent=1))
    files.write(folder / "bench.png", _plot(rows))
    print(_table(rows).to_string(index=False))
    print(f"\n{hardware}, {threads} thread(s). The limit is {limit:.3g} multiply-adds a second.")
    print("A share above 100% means that arithmetic was skipped, or done in 16 bits.")
    print(f"Written to {folder}")
    if any(row.agreement.startswith("NO") for row in rows):
        raise GpusomError("some answers do not agree")


def _shapes(job: Any, engine: Engine) -> list[str]:
    """It takes far more runs or maps to fill a GPU."""
    return getattr(job, "GPU_SHAPES", job.SHAPES) if engine.device.type == "cuda" else job.SHAPES


def _numbers(shape: str, job: Any) -> list[int]:
    parts = shape.lower().split("x")
    names = list(inspect.signature(job.benchmarks).parameters)[1:]
    fewest = len(job.SHAPES[0].split("x"))
    if not fewest <= len(parts) <= len(names) or not all(part.isdecimal() and int(part) > 0 for part in parts):
        form = "x".join(name.upper() for name in names[:fewest]) + "".join(f"[x{n.upper()}]" for n in names[fewest:])
        raise GpusomError(f"--shape must be {form}, such as {job.SHAPES[0]}, not {shape!r}")
    return [int(part) for part in parts]


def _table(rows: Sequence[Row]) -> pd.DataFrame:
    cells = [
        (
            row.job,
            row.contender,
            f"{row.per_second:.3g} {row.unit}",
            f"{row.gpusom_is_faster_by:.2f} x" if row.agreement else "",
            f"{row.share_of_limit:.0%}" if row.share_of_limit else "",
            row.agreement,
        )
        for row in rows
    ]
    return pd.DataFrame(cells, columns=["job", "contender", "a second", "gpusom is", "of limit", "answers agree"])


def _plot(rows: Sequence[Row]) -> bytes:
    peers = [row for row in rows if row.agreement][::-1]
    with panels(1, 1, 8, 1.2 + 0.3 * len(peers)) as (figure, (axes,)):
        ratios = [row.gpusom_is_faster_by for row in peers]
        names = [f"{row.job}: {row.contender}" for row in peers]
        bars = axes.barh(names, [r - 1 for r in ratios], left=1, color=["C0" if r >= 1 else "C3" for r in ratios])
        axes.bar_label(bars, [f"{ratio:.3g}" for ratio in ratios], padding=3)
        axes.set(
            xscale="log",
            xlabel="gpusom is this many times as fast",
            xlim=(min([1, *ratios]) / 2.5, max([1, *ratios]) * 2),
        )
    return as_png(figure)
