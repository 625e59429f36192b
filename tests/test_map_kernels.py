import itertools
import math
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain_model import positions

import gpusom
from gpusom.kernels import samples
from gpusom.kernels.cpu import filtering, gridding, mapwise, rowwise, scanning
from gpusom.kernels.cpu.arguments import Layout
from gpusom.kernels.engine import choose_engine
from gpusom.kernels.streams import Purpose, stream
from gpusom.maps.training import lattice_of, schedule_of
from gpusom.settings import Map

NUMBA = choose_engine("cpu", "numba")
TORCH = choose_engine("cpu", "torch")
CASES = [
    (Map(), 3),
    (Map(rows=5, cols=11, neighbourhood="bubble", sigma_start=3, rate_decay="linear"), 3),
    (Map(rows=3, cols=17, topology="rect", sigma_decay="geometric", rate_decay="inverse"), 20),
    (Map(rows=4, cols=1, topology="rect", neighbourhood="bubble", sigma_start=2), 5),
]


def problem(settings, features, maps=3):
    generator = torch.Generator().manual_seed(0)
    table = torch.rand(50, features, generator=generator)
    start = torch.rand(maps, settings.rows * settings.cols, features, generator=generator)
    return start, table, stream(0, Purpose.TRAINING, torch.arange(maps))


def trained(engine, settings, start, table, keys, missing=False):
    weights = start.to(engine.device, copy=True)
    source = samples.source(table.to(engine.device), keys, noise=0.1)
    engine.train(weights, source, lattice_of(settings), schedule_of(settings), missing)
    return weights.cpu()


def decayed(start, end, shape, t):
    inverse = 1 / ((1 - t) / start + t / end)
    return {"linear": start + (end - start) * t, "geometric": start ** (1 - t) * end**t, "inverse": inverse}[shape]


def float64_loop(settings, weights, drawn):
    places = positions(settings.rows, settings.cols, settings.topology == "hex")
    for step, x in enumerate(drawn):
        t = step / (len(drawn) - 1)
        sigma = decayed(settings.sigma_start, settings.sigma_end, settings.sigma_decay, t)
        rate = decayed(settings.rate_start, settings.rate_end, settings.rate_decay, t)
        bmu = np.nansum((x - weights) ** 2, 1).argmin()
        gap = np.array([math.dist(place, places[bmu]) for place in places])
        pull = gap <= sigma + 1e-9 if settings.neighbourhood == "bubble" else np.exp(-(gap**2) / (2 * sigma**2))
        weights += rate * pull[:, None] * np.nan_to_num(x - weights)
    return weights


@pytest.mark.slow
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize(("settings", "features"), CASES)
def test_training_agrees_with_a_float64_loop(on, settings, features, missing):
    settings = settings.replace({"steps": 34})
    start, table, keys = problem(settings, features, maps=2)
    if missing:
        table[::3, 1] = torch.nan
    drawn = TORCH.draw(samples.source(table, keys, noise=0.1), settings.steps).double().numpy()
    expected = [float64_loop(settings, *pair) for pair in zip(start.double().numpy(), drawn, strict=True)]
    np.testing.assert_allclose(trained(choose_engine(**on), settings, start, table, keys, missing), expected, atol=2e-6)


@pytest.mark.parametrize(("settings", "features"), CASES)
def test_numba_trains_the_same_bits_as_its_twin(settings, features):
    settings = settings.replace({"steps": 400})
    given = problem(settings, features, maps=11)
    assert torch.equal(trained(NUMBA, settings, *given), trained(TORCH, settings, *given))


@pytest.mark.slow
@pytest.mark.parametrize(("bubble", "missing"), [(False, False), (True, True)])
@given(st.integers(1, 13), st.integers(1, 18), st.sampled_from(["hex", "rect"]), st.booleans(), st.integers(1, 19))
def test_both_cpu_kernels_train_the_same_bits_at_both_widths(bubble, missing, rows, cols, topology, torus, maps):
    shape = {"rows": rows + rows % 2 * torus, "cols": cols, "topology": topology, "torus": torus}
    settings = Map(**shape, steps=150, neighbourhood="bubble" if bubble else "gaussian")
    start, table, keys = problem(settings, 3, maps)
    if missing:
        table[::3, 1] = torch.nan
    found = []
    for method, lanes in itertools.product((mapwise, rowwise), (8, 16)):
        with mock.patch.object(method, "layout", return_value=Layout(0, lanes, lanes)):
            found.append(trained(NUMBA, settings, start.round(), table, keys, missing))  # rounded, for ties
    assert all(torch.equal(found[0], other) for other in found[1:]) and not torch.equal(found[0], start.round())


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "features"), [*CASES, (Map(rows=40, cols=40, steps=70), 24)])
def test_triton_trains_the_same_bits_as_numba(settings, features, cuda):
    settings = settings.replace({"steps": min(settings.steps, 1000)})
    given = problem(settings, features, maps=3)
    assert torch.equal(trained(choose_engine("cuda"), settings, *given), trained(NUMBA, settings, *given))


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "cols"), [(13, 7), (40, 3), (13, 11)])  # the last has two warps
def test_triton_breaks_ties_between_strips_as_numba_does(rows, cols, cuda):
    settings = Map(rows=rows, cols=cols, steps=37, sigma_start=1)
    start, table, keys = problem(settings, 2)
    start[:, :20] = 9  # so that the first of the tied nodes is not in the first thread
    given = start.round(), table, keys
    assert torch.equal(trained(choose_engine("cuda"), settings, *given), trained(NUMBA, settings, *given))


@pytest.mark.slow
@pytest.mark.parametrize("groups", [1, 2])
def test_triton_sums_a_nodes_samples_in_order(groups, cuda):
    generator = torch.Generator().manual_seed(0)
    data = torch.randn(groups, 300, 3, generator=generator).mul(10).exp()
    data[:, ::7, 1] = torch.nan
    bmus = torch.rand(2, 300, generator=generator).square().mul(5).long()
    found = []
    for engine in (choose_engine("cuda"), NUMBA):
        sums, counts = (torch.ones(2, 6, 3, dtype=torch.float64, device=engine.device) for _ in range(2))
        engine.add_by_node(sums, counts, data.to(engine.device), bmus.to(engine.device))
        found.append(torch.cat([sums, counts]).cpu())
    assert torch.equal(*found)


def test_training_in_stretches_changes_nothing(monkeypatch):
    given = problem(Map(), 3, maps=11)
    whole = trained(NUMBA, Map(steps=500), *given)
    monkeypatch.setitem(gpusom.kernels.engine.CALL_SIZE, "cpu", 288 * 70)
    assert torch.equal(trained(NUMBA, Map(steps=500), *given), whole)


def test_engines_draw_the_same_samples(on):
    _, table, keys = problem(Map(), 7)
    engine = choose_engine(**on)
    drawn = engine.draw(samples.source(table.to(engine.device), keys, 45, 10, 0.3, True), 40)
    assert torch.equal(drawn.cpu(), TORCH.draw(samples.source(table, keys, 45, 10, 0.3, True), 40))


@pytest.mark.parametrize("features", [1, 3, 20])
def test_search_finds_the_nearest_and_second_nearest(on, features):
    engine = choose_engine(**on)
    generator = torch.Generator().manual_seed(1)
    # Small whole numbers make the sums exact, and ties common.
    weights = torch.randint(4, (4, 70, features), generator=generator).float()
    queries = torch.randint(4, (2, 131, features), generator=generator).float()
    order = (queries.repeat_interleave(2, 0)[:, :, None] - weights[:, None]).square().sum(3).argsort(stable=True)
    weights = weights.to(engine.device)
    queries = queries.to(engine.device)
    best = engine.search(weights, queries)
    assert torch.equal(best.cpu(), order[..., 0])
    assert torch.equal(engine.search(weights, queries, skip=best).cpu(), order[..., 1])


@given(st.integers(1, 4), st.integers(1, 40), st.sampled_from([3, 6, 33]), st.integers(0, 70), st.integers(0, 99))
def test_search_agrees_with_its_twin(maps, nodes, features, count, seed):
    generator = torch.Generator().manual_seed(seed)
    weights = 1 + 1e-6 * torch.randn(maps, nodes, features, generator=generator)
    queries = torch.randn(count, features, generator=generator)  # so far away that rounding decides
    assert torch.equal(gpusom.bmu(weights, queries), gpusom.bmu(weights, queries, engine="torch"))


def test_search_is_exact_far_from_the_origin(on):
    weights = (10_000 + 0.01 * torch.arange(50.0))[None, :, None].expand(1, 50, 3).to(on["device"])
    assert gpusom.bmu(weights, weights[0] + 0.002, on["engine"]).tolist() == [list(range(50))]


def awkward(kind, count, features, generator):
    values = torch.rand(count, features, generator=generator)
    return {
        "plain": values,
        "tied": (values * 3).floor(),
        "offset": 10_000 + values / 10,
        "outliers": values / values[:, :1].clamp(min=1e-6) ** 2,
        "tiny": values * 1e-22,
        "flat": values[:, :1].expand(-1, features) * (torch.arange(features) == 0),
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "tied", "offset", "outliers", "tiny", "flat"])
@pytest.mark.parametrize(
    ("nodes", "features", "count"),
    [(96, 3, 150_000), (33, 1, 100_000), (1601, 1, 4000), (700, 3, 2001), (231, 9, 3001), (300, 64, 999)],
)
def test_shortcuts_find_what_a_full_scan_finds_at_both_widths(kind, nodes, features, count, monkeypatch):
    monkeypatch.setattr(filtering, "CROWDED", math.inf)
    generator = torch.Generator().manual_seed(2)
    weights = awkward(kind, 2 * nodes, features, generator).view(2, nodes, features)
    queries = awkward(kind, 2 * count, features, generator).view(2, count, features)
    queries[:, :nodes] = (weights + weights.roll(1, 1)) / 2  # halfway between two nodes
    queries[:, -50:] *= 1000
    found = []
    for capability in ("AVX512", "AVX2"):  # LLVM can lower either width on any CPU
        with mock.patch("torch.backends.cpu.get_cpu_capability", return_value=capability):
            found += [NUMBA.search(weights, queries), torch.empty(2, count, dtype=torch.int64)]
            scanning.search(weights, queries, found[-1], None, False)
            assert (
                capability == "AVX512"
                or gridding.pays(nodes, features, count)
                or filtering.pays(2, nodes, features, count)
            )
    assert all(torch.equal(found[0], other) for other in found[1:])


def test_the_filter_leaves_a_map_with_a_far_outlier_to_the_full_scan():
    generator = torch.Generator().manual_seed(4)
    out = torch.empty(1, 2000, dtype=torch.int64)
    weights = torch.rand(1, 1024, 5, generator=generator)
    queries = torch.rand(1, 2000, 5, generator=generator)
    assert filtering.search(weights, queries, out)
    weights[0, 7] = -99_999
    assert filtering.pays(1, 1024, 5, 2000) and not filtering.search(weights, queries, out)
    assert torch.equal(NUMBA.search(weights, queries), TORCH.search(weights, queries))


@pytest.mark.parametrize("features", [20, 256])
@pytest.mark.parametrize("kind", ["plain", "tied", "offset", "outliers", "tiny"])
def test_the_gpus_filter_finds_what_its_scan_finds(kind, features, cuda, monkeypatch):
    engine = choose_engine("cuda")
    generator = torch.Generator().manual_seed(3)
    weights, queries = (awkward(kind, rows, features, generator)[None].to(engine.device) for rows in (130, 250))
    queries[:, :100] = (weights + weights.roll(1, 1))[:, :100] / 2
    queries[:, -5:] *= 1000
    scanned = engine.search(weights, queries)
    monkeypatch.setattr("gpusom.kernels.cuda.filtering.pays", lambda *_: True)
    assert torch.equal(engine.search(weights, queries), scanned)
