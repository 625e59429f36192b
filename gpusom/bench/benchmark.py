"""Time contenders on one job."""

import importlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

from gpusom.kernels.engine import Engine


@dataclass(frozen=True)
class Contender:
    name: str
    call: Callable[[Any], Any]  # is given what `prepare` returns, and gives an answer
    amount: float  # of work in one call
    prepare: Callable[[], Any] = lambda: None  # not timed


@dataclass(frozen=True)
class Benchmark:
    job: str
    unit: str
    contenders: list[Contender]  # gpusom first
    agreement: Callable[[Any, Any], str]  # compares gpusom's answer with a peer's
    operations: float = 0  # float32 instructions per unit of work, a fused multiply-add counting as one
    rounds: int = 3  # 0 for a long job that is warm already: its one go is timed


@dataclass(frozen=True)
class Row:
    job: str
    contender: str
    per_second: float
    unit: str
    gpusom_is_faster_by: float
    agreement: str
    share_of_limit: float | None


def run_benchmark(benchmark: Benchmark, engine: Engine, limit: float) -> list[Row]:
    """After a warm-up the contenders take turns, so that a noisy machine treats them alike."""
    warm_up, answers = zip(*(timed(contender, engine) for contender in benchmark.contenders), strict=True)
    rounds = [[timed(contender, engine)[0] for contender in benchmark.contenders] for _ in range(benchmark.rounds)] or [
        warm_up
    ]
    rates = [
        c.amount / statistics.median(t) for c, t in zip(benchmark.contenders, zip(*rounds, strict=True), strict=True)
    ]
    share = rates[0] * benchmark.operations / limit if benchmark.operations else None
    rows = [Row(benchmark.job, "gpusom", rates[0], benchmark.unit, 1, "", share)]
    for contender, rate, answer in zip(benchmark.contenders[1:], rates[1:], answers[1:], strict=True):
        agreement = benchmark.agreement(answers[0], answer)
        rows.append(Row(benchmark.job, contender.name, rate, benchmark.unit, rates[0] / rate, agreement, None))
    return rows


def peer(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def verdict(agrees: bool, evidence: str) -> str:
    return f"{'yes' if agrees else 'NO'}: {evidence}"


def timed(contender: Contender, engine: Engine) -> tuple[float, Any]:
    wait = torch.cuda.synchronize if engine.device.type == "cuda" else lambda _: None
    given = contender.prepare()
    wait(engine.device)
    start = time.perf_counter()
    answer = contender.call(given)
    wait(engine.device)
    return time.perf_counter() - start, answer
