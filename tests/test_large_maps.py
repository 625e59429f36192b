"""The GPU's kernel for maps that do not fit in registers."""

import pytest
import torch
from test_map_kernels import NUMBA, problem, trained

from gpusom.kernels.engine import choose_engine
from gpusom.settings import Map

pytestmark = pytest.mark.slow


@pytest.fixture
def large_maps():
    return pytest.importorskip("gpusom.kernels.cuda.large_maps")


@pytest.mark.parametrize(
    ("settings", "features", "maps", "programs"),
    [
        pytest.param(Map(rows=13, cols=11, steps=40), 35, 2, 8, id="a tile for each program"),
        pytest.param(Map(rows=26, cols=25, neighbourhood="bubble", steps=9), 32, 27, 1, id="several tiles for each"),
        pytest.param(Map(rows=70, cols=65, topology="rect", steps=9), 5, 1, 8, id="more programs than threads"),
    ],
)
def test_a_map_that_is_shared_out_has_the_cpus_bits(settings, features, maps, programs, large_maps, cuda, monkeypatch):
    monkeypatch.setattr(large_maps, "WORTH_SHARING", 0)
    monkeypatch.setattr(large_maps, "PROGRAMS", programs)
    monkeypatch.setattr(large_maps, "DRAWN", 7 * maps * features)
    start, table, keys = problem(settings, features, maps)
    missing = settings.neighbourhood == "bubble"
    if missing:
        table[::3, 1] = torch.nan
    start[:] = start[:, torch.arange(start.shape[1]) % 50]  # so that nodes in different parts tie
    given = settings, start, table, keys, missing
    assert torch.equal(trained(choose_engine("cuda"), *given), trained(NUMBA, *given))


def test_a_large_map_is_shared_out_and_read_in_whole_sectors(virtual):
    settings = Map(rows=50, cols=50, steps=3)
    given = settings, *problem(settings, 128, maps=1)
    with virtual() as record:
        found = trained(choose_engine("cuda"), *given)
    assert torch.equal(found, trained(NUMBA, *given))
    last = record.launches[-1]
    assert last.programs == 40 and last.sectors <= 4 * last.requests
