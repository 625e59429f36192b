"""`gpusom check`: play and train on each engine of this machine, and compare the answers."""

from collections.abc import Callable
from functools import cache

import torch

from gpusom.cli import machine
from gpusom.errors import GpusomError, describe
from gpusom.kernels import devices
from gpusom.kernels.engine import Engine
from gpusom.maps.gtm import GTM
from gpusom.maps.search import bmu
from gpusom.maps.som import SOM
from gpusom.settings import Experiment
from gpusom.simulation.conformance import variants
from gpusom.simulation.simulation import Simulation

COMPARED = 256  # queries of a large search


def small_maps(engine: Engine) -> torch.Tensor:
    return SOM(maps=20, steps=1000, device=engine.device, engine=engine.name).fit(_data(1000, 3)).weights


def a_large_map_with_gaps(engine: Engine) -> torch.Tensor:
    data = _data(200, 24)
    data[::3, 1] = torch.nan
    return SOM(30, 30, steps=100, device=engine.device, engine=engine.name).fit(data).weights


def batch_training(engine: Engine) -> torch.Tensor:
    return SOM(training="batch", epochs=5, device=engine.device, engine=engine.name).fit(_data(2000, 3)).weights


def a_gtm(engine: Engine) -> torch.Tensor:
    return GTM(epochs=5, device=engine.device, engine=engine.name).fit(_data(1000, 3)).weights


def a_large_search(engine: Engine) -> torch.Tensor:
    """Large enough for the compiled engines to filter. The torch engine has time only for the first queries."""
    weights, queries = _data(2048 + 16_384, 128).to(engine.device).split([2048, 16_384])
    return bmu(weights, queries[:COMPARED] if engine.name == "torch" else queries, engine.name)[:COMPARED]


def the_default_game(engine: Engine) -> torch.Tensor:
    changes = {"games": 500, "map.steps": 500, "device": str(engine.device), "engine": engine.name}
    return _state_of(Simulation(Experiment().replace(changes)).advance())


def games_with_options(engine: Engine) -> torch.Tensor:
    start = Simulation(variants("inhibition", 200)).snapshot()
    return _state_of(Simulation.restore(start, str(engine.device), engine.name).advance())


GAMES = the_default_game, games_with_options
JOBS = small_maps, a_large_map_with_gaps, batch_training, a_gtm, a_large_search, *GAMES


def check() -> None:
    for name, text in machine.description().items():
        print(f"{name + ':':14}{text}")
    reference, *engines = engines_here()
    print(f"\nAgainst {_name(reference)}:", flush=True)
    wrong = 0
    compared = 0
    for job in JOBS:
        others = [engine for engine in engines if job in GAMES or engine.name != "python"]  # its maps are torch's
        compared += len(others)
        verdicts = _verdicts(job, reference, others)
        wrong += sum(verdict != "same" for verdict in verdicts)
        cells = [f"{_name(engine)}: {verdict}" for engine, verdict in zip(others, verdicts, strict=True)]
        print(f"{job.__name__.replace('_', ' '):24}{'   '.join(cells)}", flush=True)
    if wrong:
        raise GpusomError(f"{wrong} of {compared} comparisons failed")
    print("All engines agree, bit for bit.")


def engines_here() -> list[Engine]:
    engines = [Engine(name, torch.device("cpu")) for name in ("numba", "torch", "python")]
    if accelerator := torch.accelerator.current_accelerator(check_available=True):
        engines.append(Engine("triton" if devices.has_fast_gpu() else "torch", torch.device(accelerator.type)))
    return engines


def _verdicts(job: Callable[[Engine], torch.Tensor], reference: Engine, others: list[Engine]) -> list[str]:
    answer_of = cache(job)
    verdicts = []
    for engine in others:
        try:
            verdicts.append("same" if torch.equal(answer_of(reference), answer_of(engine).cpu()) else "DIFFERENT")
        except Exception as error:
            verdicts.append(f"FAILED ({describe(error)})")
    return verdicts


def _name(engine: Engine) -> str:
    return f"{engine.name} on {engine.device}"


def _data(samples: int, features: int) -> torch.Tensor:
    return torch.rand(samples, features, generator=torch.Generator().manual_seed(0))


def _state_of(simulation: Simulation) -> torch.Tensor:
    """Every count, and the bits of every measure."""
    measures = torch.cat(list(simulation.measure().values())).nan_to_num(-1).view(torch.int64)
    return torch.cat([simulation.lexicon.entries().flatten().cpu(), measures])
